package pure

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/litepace/litepace/internal/engine"
)

// vfsName is the driver's own VFS with two savings in system calls.
// Locks and file contents are exactly the driver's.
const vfsName = "litepace"

func init() {
	vfs.Register(vfsName, tunedVFS{vfs.Find("os").(vfs.VFSFilename)})
}

type tunedVFS struct{ vfs.VFSFilename }

func (t tunedVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	switch {
	case flags&vfs.OPEN_WAL != 0:
		createLike(name.Database(), name.String())
		createLike(name.Database(), name.Database()+"-shm")
	case flags&vfs.OPEN_MAIN_JOURNAL != 0 && flags&vfs.OPEN_CREATE != 0:
		createLike(name.Database(), name.String())
	}
	asked := flags
	file, flags, err := t.VFSFilename.OpenFilename(name, asked)
	if err != nil && asked&vfs.OPEN_WAL != 0 { // as in C SQLite, a reader need not be able to write it
		if readOnly, opened, again := t.VFSFilename.OpenFilename(name, asked&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE)|vfs.OPEN_READONLY); again == nil {
			file, flags, err = readOnly, opened, nil
		}
	}
	if err != nil {
		return nil, flags, err
	}
	if flags&vfs.OPEN_WAL != 0 {
		return &walFile{File: file}, flags, nil
	}
	const readOnlyMain = vfs.OPEN_MAIN_DB | vfs.OPEN_READONLY
	if main, ok := file.(mainFile); ok && flags&readOnlyMain == readOnlyMain && main.MemoryMapper() != nil {
		return &mappedFile{main, lastingMap{main.MemoryMapper()}}, flags, nil
	}
	return file, flags, nil
}

// createLike creates a file with the mode and owner of its database, as C SQLite does and the driver
// does not. Errors are left for the driver to meet when it opens the file.
func createLike(database, path string) {
	info, err := os.Stat(database)
	if err != nil {
		return
	}
	mode := info.Mode().Perm() | 0o600
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return
	}
	defer f.Close()
	_ = f.Chmod(mode) // whatever the umask
	giveToOwner(f, info)
}

// connVFS is the VFS of one connection. It decides where temporary files go, and
// keeps a database in memory there, while those that are attached to it are on disk.
type connVFS struct {
	vfs.VFSFilename
	config *engine.Config
}

func registerVFS(config *engine.Config) (name string) {
	name = vfsName + "-" + strconv.FormatUint(vfsCount.Add(1), 10)
	vfs.Register(name, connVFS{vfs.Find(vfsName).(vfs.VFSFilename), config})
	return name
}

var vfsCount atomic.Uint64

// inMemory reports whether path is a database in memory, or its journal.
func (v connVFS) inMemory(path string) bool {
	name, ok := v.config.Memory.(memory)
	return ok && strings.HasPrefix(path, "/"+string(name))
}

func (v connVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	onDisk := !v.inMemory(name.String())
	switch {
	case name == nil || !onDisk && flags&vfs.OPEN_MAIN_DB == 0:
		return tempFile{TempFile: engine.NewTempFile(v.config.SpillTo)}, flags, nil
	case onDisk:
		if flags&vfs.OPEN_MAIN_DB != 0 && v.config.Admit != nil {
			if err := v.config.Admit(name.String()); err != nil {
				return nil, flags, vfs.SystemError(err, sqlite3.CANTOPEN)
			}
		}
		return v.VFSFilename.OpenFilename(name, flags)
	}
	file, opened, err := vfs.Find("mvcc").Open(name.String(), flags)
	if flags&vfs.OPEN_READONLY == 0 {
		// Or SQLite would keep journals in a list of its own, without a bound and slow to search.
		opened &^= vfs.OPEN_MEMORY
	}
	return file, opened, err
}

func (v connVFS) FullPathname(name string) (string, error) {
	if v.inMemory(name) {
		return name, nil
	}
	return v.VFSFilename.FullPathname(name)
}

func (v connVFS) Access(name string, flag vfs.AccessFlag) (bool, error) {
	if v.inMemory(name) {
		return false, nil
	}
	return v.VFSFilename.Access(name, flag)
}

func (v connVFS) Delete(name string, syncDirectory bool) error {
	if v.inMemory(name) { // a journal, which went when it was closed
		return nil
	}
	return v.VFSFilename.Delete(name, syncDirectory)
}

type mainFile interface {
	vfs.FileLockState
	vfs.FileHasMoved
	vfs.FilePersistWAL
	vfs.FilePowersafeOverwrite
	vfs.FileSharedMemory
	vfs.FileMemoryMapper
}

// mappedFile stays mapped until it is closed. SQLite would unmap it after every
// commit, in case the file has shrunk, and then fault each page in again. But a shared
// mapping shows the file as it is, and SQLite never asks for a page beyond its end.
type mappedFile struct {
	mainFile
	mapper vfs.MemoryMapper
}

func (f *mappedFile) MemoryMapper() vfs.MemoryMapper { return f.mapper }

type lastingMap struct{ vfs.MemoryMapper }

func (lastingMap) Close() error { return nil }
