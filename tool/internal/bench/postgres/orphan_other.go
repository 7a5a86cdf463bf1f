//go:build !linux

package postgres

import "syscall"

// quitWithParent has no equivalent outside Linux.
func quitWithParent(*syscall.SysProcAttr) {}
