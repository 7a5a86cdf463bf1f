//go:build (linux || darwin) && !sqlite3_flock && !sqlite3_dotlk

package pure

import (
	"os"
	"syscall"
	"unsafe"
)

// walIndex is our own mapping of the start of the -shm file. It lives no longer than
// its connection, whose lock keeps that file from being truncated or replaced.
type walIndex struct{ mapped []byte }

// open is best effort: without the mapping, snapshots are not reused.
func (w *walIndex) open(path string) *[6]uint64 {
	w.close()
	// A connection that may not write the file can work without it, and without that lock.
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	defer f.Close() // the driver's locks belong to its own descriptors, so they survive this
	const size = int(unsafe.Sizeof([6]uint64{}))
	if info, err := f.Stat(); err != nil || info.Size() < int64(size) {
		return nil
	}
	w.mapped, _ = syscall.Mmap(int(f.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED)
	return (*[6]uint64)(unsafe.Pointer(unsafe.SliceData(w.mapped)))
}

func (w *walIndex) close() {
	if w.mapped != nil {
		_ = syscall.Munmap(w.mapped) // fails only for a range that is not mapped
		w.mapped = nil
	}
}
