package userdb

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// File is the state of a database's files just before they were read.
type File struct {
	Path            string // absolute, without symbolic links
	Bytes, WALBytes int64
	WALMode         bool

	// The header holds a counter of commits outside WAL mode.
	header                [100]byte
	modified, walModified int64
	hasWAL, hasWALIndex   bool
}

// stat follows https://sqlite.org/fileformat.html#the_database_header.
func stat(path string) (f File, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return f, errors.Unwrap(err) // callers name the file
	}
	if !info.Mode().IsRegular() {
		return f, errors.New("it is a directory or a device, not a database file")
	}
	f.Bytes, f.modified = info.Size(), info.ModTime().UnixNano()
	if f.Path, err = filepath.EvalSymlinks(path); err != nil {
		return f, err
	}
	if f.Path, err = filepath.Abs(f.Path); err != nil {
		return f, err
	}
	if wal, err := os.Stat(f.Path + "-wal"); err == nil {
		f.hasWAL, f.WALBytes, f.walModified = true, wal.Size(), wal.ModTime().UnixNano()
	}
	_, err = os.Stat(f.Path + "-shm")
	f.hasWALIndex = err == nil

	file, err := os.Open(f.Path)
	if err != nil {
		return f, err
	}
	defer file.Close()
	n, err := file.ReadAt(f.header[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return f, err
	}
	if n > 0 && !strings.HasPrefix(string(f.header[:n]), "SQLite format 3\x00") {
		return f, ErrNotDatabase
	}
	f.WALMode = f.header[18] == 2
	return f, nil
}

// shared reports whether other processes may have the database open in WAL mode.
func (f File) shared() bool { return f.WALMode && f.hasWAL && f.hasWALIndex }

func (f File) unchanged() bool {
	now, err := stat(f.Path)
	return err == nil && now == f
}
