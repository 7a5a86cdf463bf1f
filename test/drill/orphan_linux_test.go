//go:build e2e

package drill

import "syscall"

// orphanless keeps a process off the terminal, and ends it even if the tests are killed.
func orphanless() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
