//go:build linux

// Package cdisk lets a test decide on the writes of C SQLite. It wraps the default VFS,
// so faults arise below the C engine's batching of writes, where a real disk's do.
package cdisk

// #cgo CFLAGS: -I${SRCDIR}/../../../internal/engine/c
// #include "sqlite.h"
// void disk_mount(void);
// int disk_real_write(sqlite3_file *, void *, int, i64);
// int disk_real_truncate(sqlite3_file *, i64);
import "C"

import (
	"errors"
	"path/filepath"
	"syscall"
	"unsafe"

	_ "github.com/mattn/go-sqlite3" // for the SQLite in it
)

// Disk is told of each change to a file, by its base name, and may fail it with a [syscall.Errno].
type Disk interface {
	Write(name string, p []byte, offset int64, write func([]byte) error) error
	Truncate(name string, size int64, truncate func() error) error
	Sync(name string) error
	Delete(name string)
}

var diskOf func(path string) (Disk, bool)

// Mount must come before the first database is opened. Files for which find has no Disk are left alone.
func Mount(find func(path string) (Disk, bool)) {
	diskOf = find
	C.disk_mount()
}

func on(path *C.char, do func(d Disk, name string) error) C.int {
	d, found := diskOf(C.GoString(path))
	if !found {
		return 0
	}
	errno, _ := errors.AsType[syscall.Errno](do(d, filepath.Base(C.GoString(path))))
	return C.int(errno)
}

func failure(rc C.int) error {
	if rc != C.SQLITE_OK {
		return syscall.EIO
	}
	return nil
}

//export diskHas
func diskHas(path *C.char) bool {
	_, found := diskOf(C.GoString(path))
	return found
}

//export diskWrite
func diskWrite(path *C.char, file *C.sqlite3_file, p unsafe.Pointer, bytes C.int, offset C.i64) C.int {
	return on(path, func(d Disk, name string) error {
		return d.Write(name, unsafe.Slice((*byte)(p), bytes), int64(offset), func(part []byte) error {
			return failure(C.disk_real_write(file, p, C.int(len(part)), offset))
		})
	})
}

//export diskTruncate
func diskTruncate(path *C.char, file *C.sqlite3_file, size C.i64) C.int {
	return on(path, func(d Disk, name string) error {
		return d.Truncate(name, int64(size), func() error { return failure(C.disk_real_truncate(file, size)) })
	})
}

//export diskSync
func diskSync(path *C.char) C.int { return on(path, Disk.Sync) }

//export diskDelete
func diskDelete(path *C.char) {
	on(path, func(d Disk, name string) error {
		d.Delete(name)
		return nil
	})
}
