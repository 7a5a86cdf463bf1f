//go:build e2e && unix && !linux

package drill

import "syscall"

func orphanless() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
