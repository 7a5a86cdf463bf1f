package conn

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// spillBytes is the size up to which a temporary file stays in memory.
const spillBytes = 1 << 20

var tempBuffers = sync.Pool{New: func() any { return new(vfsutil.SliceFile) }}

// tempFile holds a sort, a journal or a temporary table. Most are small, and never reach the disk.
type tempFile struct {
	*vfsutil.SliceFile
	directories []string // where it has yet to try to go
	disk        *os.File // once it has gone there
	unlinked    bool
}

// newTempFile falls back on the directory beside, unless that is empty, and then on memory.
func newTempFile(beside string) *tempFile {
	memory, _ := tempBuffers.Get().(*vfsutil.SliceFile)
	return &tempFile{SliceFile: memory, directories: []string{os.Getenv("SQLITE_TMPDIR"), os.TempDir(), beside}}
}

func (f *tempFile) spill() {
	for ; len(f.directories) > 0 && f.disk == nil; f.directories = f.directories[1:] {
		if f.directories[0] == "" {
			continue
		}
		disk, err := os.CreateTemp(f.directories[0], "litepace-temp-*")
		if err != nil {
			continue
		}
		f.disk, f.unlinked = disk, os.Remove(disk.Name()) == nil
		if _, err := disk.Write(*f.SliceFile); err != nil {
			_ = f.closeDisk() // the next directory may have room
		}
	}
}

func (f *tempFile) WriteAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > spillBytes {
		f.spill()
	}
	if f.disk == nil {
		return f.SliceFile.WriteAt(p, offset)
	}
	n, err := f.disk.WriteAt(p, offset)
	if errors.Is(err, syscall.ENOSPC) {
		err = vfs.SystemError(err, sqlite3.FULL)
	}
	return n, err
}

func (f *tempFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.disk == nil {
		return f.SliceFile.ReadAt(p, offset)
	}
	return f.disk.ReadAt(p, offset)
}

func (f *tempFile) Truncate(size int64) error {
	if f.disk == nil {
		return f.SliceFile.Truncate(size)
	}
	return f.disk.Truncate(size)
}

func (f *tempFile) Size() (int64, error) {
	if f.disk == nil {
		return f.SliceFile.Size()
	}
	info, err := f.disk.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// SizeHint is ignored, since memory would grow to any size.
func (*tempFile) SizeHint(int64) error { return nil }

func (f *tempFile) Close() error {
	if memory := f.SliceFile; memory != nil && len(*memory) <= spillBytes {
		*memory = (*memory)[:0]
		tempBuffers.Put(memory)
	}
	f.SliceFile = nil
	return f.closeDisk()
}

func (f *tempFile) closeDisk() error {
	disk := f.disk
	if f.disk = nil; disk == nil {
		return nil
	}
	err := disk.Close()
	if !f.unlinked { // Windows removes no open file
		err = errors.Join(err, os.Remove(disk.Name()))
	}
	return err
}
