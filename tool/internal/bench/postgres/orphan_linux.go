package postgres

import "syscall"

// quitWithParent ends the server even if we are killed.
func quitWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGQUIT }
