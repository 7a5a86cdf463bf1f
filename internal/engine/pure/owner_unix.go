//go:build unix

package pure

import (
	"io/fs"
	"os"
	"syscall"
)

// giveToOwner keeps a file that root has made from locking out the owner of its database.
func giveToOwner(f *os.File, database fs.FileInfo) {
	if owner, ok := database.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		_ = f.Chown(int(owner.Uid), int(owner.Gid)) // some file systems have no owners
	}
}
