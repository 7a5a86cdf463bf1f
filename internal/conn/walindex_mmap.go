//go:build (linux || darwin) && !sqlite3_flock && !sqlite3_dotlk

package conn

import (
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// walIndex is our own mapping of the start of the -shm file. It lives no longer than
// its connection, whose lock keeps that file from being truncated or replaced.
type walIndex struct{ mapped []byte }

// mapWALIndex is best effort: without the mapping, snapshots are not reused.
func mapWALIndex(path string) walIndex {
	// A connection that may not write the file can work without it, and without that lock.
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return walIndex{}
	}
	defer f.Close() // the driver's locks belong to its own descriptors, so they survive this
	const size = int(unsafe.Sizeof(Version{}))
	if info, err := f.Stat(); err != nil || info.Size() < int64(size) {
		return walIndex{}
	}
	mapped, _ := syscall.Mmap(int(f.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED)
	return walIndex{mapped}
}

func (w *walIndex) read(v *Version) bool {
	if w.mapped == nil {
		return false
	}
	shared := (*Version)(unsafe.Pointer(unsafe.SliceData(w.mapped)))
	for i := range v {
		v[i] = atomic.LoadUint64(&shared[i])
	}
	return true
}

func (w *walIndex) close() {
	if w.mapped != nil {
		_ = syscall.Munmap(w.mapped) // fails only for a range that is not mapped
		w.mapped = nil
	}
}
