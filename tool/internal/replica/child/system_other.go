//go:build !linux

package child

import (
	"os"
	"syscall"
)

func self() string {
	path, _ := os.Executable() // starting it says more
	return path
}

func dieWithParent(*syscall.SysProcAttr) {}

// Databases is known only on Linux.
func (*Group) Databases() []string { return nil }
