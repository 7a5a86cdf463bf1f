package engine

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
)

// spillBytes is the size up to which a temporary file stays in memory.
const spillBytes = 1 << 20

var tempBuffers = sync.Pool{New: func() any { return new([]byte) }}

// TempFile holds a sort, a journal or a temporary table. Most are small, and never reach the disk.
type TempFile struct {
	memory      *[]byte
	directories []string // where it has yet to try to go
	disk        *os.File // once it has gone there
	unlinked    bool
}

// NewTempFile falls back on the directory beside, unless that is empty, and then on memory.
func NewTempFile(beside string) *TempFile {
	memory, _ := tempBuffers.Get().(*[]byte)
	return &TempFile{memory: memory, directories: []string{os.Getenv("SQLITE_TMPDIR"), os.TempDir(), beside}}
}

func (f *TempFile) spill() {
	for ; len(f.directories) > 0 && f.disk == nil; f.directories = f.directories[1:] {
		if f.directories[0] == "" {
			continue
		}
		disk, err := os.CreateTemp(f.directories[0], "litepace-temp-*")
		if err != nil {
			continue
		}
		f.disk, f.unlinked = disk, os.Remove(disk.Name()) == nil
		if _, err := disk.Write(*f.memory); err != nil {
			_ = f.closeDisk() // the next directory may have room
		}
	}
}

// WriteAt is [io.WriterAt].
func (f *TempFile) WriteAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	if end > spillBytes {
		f.spill()
	}
	if f.disk != nil {
		return f.disk.WriteAt(p, offset)
	}
	if size := len(*f.memory); int(end) > size {
		*f.memory = slices.Grow(*f.memory, int(end)-size)[:end]
		clear((*f.memory)[size:max(int(offset), size)])
	}
	return copy((*f.memory)[offset:], p), nil
}

// ReadAt is [io.ReaderAt].
func (f *TempFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if f.disk != nil {
		return f.disk.ReadAt(p, offset)
	}
	if n = copy(p, (*f.memory)[min(offset, int64(len(*f.memory))):]); n < len(p) {
		err = io.EOF
	}
	return n, err
}

// Truncate shortens the file.
func (f *TempFile) Truncate(size int64) error {
	if f.disk != nil {
		return f.disk.Truncate(size)
	}
	*f.memory = (*f.memory)[:min(size, int64(len(*f.memory)))]
	return nil
}

// Size returns the file's length.
func (f *TempFile) Size() (int64, error) {
	if f.disk == nil {
		return int64(len(*f.memory)), nil
	}
	info, err := f.disk.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Close removes the file.
func (f *TempFile) Close() error {
	if memory := f.memory; memory != nil && len(*memory) <= spillBytes {
		*memory = (*memory)[:0]
		tempBuffers.Put(memory)
	}
	f.memory = nil
	return f.closeDisk()
}

func (f *TempFile) closeDisk() error {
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
