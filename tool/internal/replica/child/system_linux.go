package child

import "syscall"

// self names this executable even after a deploy has replaced its file.
func self() string { return "/proc/self/exe" }

// dieWithParent covers a kill that takes the guard together with the supervisor.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
