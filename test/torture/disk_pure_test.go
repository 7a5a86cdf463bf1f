//go:build linux && !litepace_c

package torture

import (
	"errors"
	"path/filepath"
	"reflect"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// mountDisks registers the library's VFS again, wrapped around diskVFS in place of the driver's.
// So faults arise below the library's batching of writes, where a real disk's do.
func mountDisks() {
	const name = "litepace"
	original := reflect.ValueOf(vfs.Find(name))
	library := reflect.New(original.Type()).Elem()
	library.Set(original)
	below := library.FieldByName("VFSFilename")
	below.Set(reflect.ValueOf(diskVFS{below.Interface().(vfs.VFSFilename)}))
	vfs.Register(name, library.Interface().(vfs.VFS))
}

type diskVFS struct{ vfs.VFSFilename }

func (v diskVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, flags, err := v.VFSFilename.OpenFilename(name, flags)
	if d := diskOf(name.String()); d != nil && err == nil {
		file = diskFile{file.(driverFile), d, filepath.Base(name.String())}
	}
	return file, flags, err
}

func (v diskVFS) Delete(path string, syncDir bool) error {
	if d := diskOf(path); d != nil {
		d.Delete(filepath.Base(path))
	}
	return v.VFSFilename.Delete(path, syncDir)
}

type driverFile interface {
	vfs.FileLockState
	vfs.FileHasMoved
	vfs.FilePersistWAL
	vfs.FilePowersafeOverwrite
	vfs.FileSharedMemory
	vfs.FileMemoryMapper
}

type diskFile struct {
	driverFile
	disk *disk
	name string
}

func (f diskFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.Write(f.name, p, offset, func(p []byte) (err error) {
		n, err = f.driverFile.WriteAt(p, offset)
		return err
	})
	if errors.Is(err, syscall.ENOSPC) {
		err = vfs.SystemError(err, sqlite3.FULL)
	}
	return n, err
}

func (f diskFile) Truncate(size int64) error {
	return f.disk.Truncate(f.name, size, func() error { return f.driverFile.Truncate(size) })
}

func (f diskFile) Sync(vfs.SyncFlag) error { return f.disk.Sync(f.name) }
