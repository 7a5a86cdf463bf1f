// Package rights gives the files that are made from a database its mode and owner,
// as SQLite does for the -wal and -shm files.
package rights

import (
	"io/fs"
	"os"
	"syscall"
)

// Rights say who may read and write a file.
type Rights struct {
	mode     fs.FileMode
	uid, gid int
}

// Of returns the rights of the first of the files that exists.
func Of(paths ...string) (r Rights, found bool) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			return of(info), true
		}
	}
	return r, false
}

func of(info fs.FileInfo) Rights {
	stat := info.Sys().(*syscall.Stat_t)
	return Rights{info.Mode().Perm(), int(stat.Uid), int(stat.Gid)}
}

// Private is for a file in dir that has nothing to follow. Root makes it for the owner of dir.
func Private(dir string) Rights {
	r, found := Of(dir)
	if !found || os.Geteuid() != 0 {
		r.uid, r.gid = os.Geteuid(), os.Getegid()
	}
	r.mode = 0o600
	return r
}

// Mode returns the permission bits.
func (r Rights) Mode() fs.FileMode { return r.mode }

// WithMode returns the same owner with another mode.
func (r Rights) WithMode(mode fs.FileMode) Rights {
	r.mode = mode.Perm()
	return r
}

// Give sets the rights of a file. A directory can be entered by whoever may read, and
// the owner may always write. Only root changes the owner. Symbolic links are left alone.
//
// It opens nothing, so it drops no POSIX lock.
func (r Rights) Give(path string) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return err
	}
	has, mode := of(info), r.mode&0o666|0o600
	if os.Geteuid() != 0 {
		r.uid = has.uid
	}
	if (has.uid != r.uid || has.gid != r.gid) && os.Lchown(path, r.uid, r.gid) != nil && has.gid != r.gid {
		mode = mode&^0o070 | mode&0o007<<3 // another group gets no more than anyone
	}
	if info.IsDir() {
		mode |= mode & 0o444 >> 2
	}
	if mode == has.mode {
		return nil
	}
	return os.Chmod(path, mode|info.Mode()&(fs.ModeSetgid|fs.ModeSticky))
}

// Offer is Give for files that were made private, or that another user made. A refusal
// exposes nothing new then, and some file systems refuse every change.
func (r Rights) Offer(paths ...string) {
	for _, path := range paths {
		_ = r.Give(path)
	}
}
