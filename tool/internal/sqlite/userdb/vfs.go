package userdb

import (
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

const unlockedVFSName = "litepace-unlocked"

func init() {
	vfs.Register(unlockedVFSName, unlockedVFS{vfs.Find("os").(vfs.VFSFilename)})
}

// unlockedVFS reads a database and its WAL without locks. SQLite's own nolock
// and immutable parameters would ignore or refuse the WAL.
type unlockedVFS struct{ vfs.VFSFilename }

func (u unlockedVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&(vfs.OPEN_MAIN_DB|vfs.OPEN_WAL) == 0 { // a temporary file
		return u.VFSFilename.OpenFilename(name, flags)
	}
	file, flags, err := u.VFSFilename.OpenFilename(name, flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE)|vfs.OPEN_READONLY)
	return unlockedFile{file}, flags, err
}

func (unlockedVFS) Delete(string, bool) error { return sqlite3.READONLY }

type unlockedFile struct{ vfs.File }

func (unlockedFile) Lock(vfs.LockLevel) error   { return nil }
func (unlockedFile) Unlock(vfs.LockLevel) error { return nil }
