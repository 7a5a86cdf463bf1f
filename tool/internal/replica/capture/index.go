package capture

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/benbjohnson/litestream"
	"golang.org/x/sys/unix"
)

// index is the -shm file: https://sqlite.org/walformat.html#the_wal_index_file_format
//
// Closing it drops every lock that this process has on it, so it outlives the connections.
type index struct{ *os.File }

const (
	writeLock = 120
	// A reader that needs nothing from the WAL holds the byte before these, and lets it start over.
	firstReadLock, readLocks = 124, 4
)

// salts tell one run of the WAL from the next.
type salts [2]uint32

func saltsAt(b []byte) salts {
	return salts{binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[4:])}
}

// follows reports whether these are of the next run, as the first salt counts them: https://sqlite.org/fileformat.html#wal_reset
func (s salts) follows(before salts) bool { return s[0] == before[0]+1 }

// other returns salts that no WAL near this one has.
func (s salts) other() salts { return salts{^s[0], ^s[1]} }

func saltsOf(wal *os.File) (salts, error) {
	var header [litestream.WALHeaderSize]byte
	_, err := wal.ReadAt(header[:], 0)
	return saltsAt(header[16:]), err
}

// state is how much of the WAL is committed, and how much of that is copied into the database.
type state struct {
	salts          salts
	frames, copied uint32
}

func (s state) end(pageSize int) int64 {
	return litestream.WALHeaderSize + int64(s.frames)*int64(litestream.WALFrameHeaderSize+pageSize)
}

func (x index) read() (state, error) {
	var b, before [100]byte
	for { // until no writer tore it
		if _, err := x.ReadAt(b[:], 0); err != nil {
			return state{}, err
		}
		if b == before {
			return state{saltsAt(b[32:]), binary.NativeEndian.Uint32(b[16:]), binary.NativeEndian.Uint32(b[96:])}, nil
		}
		before = b
	}
}

// hasReaders reports whether a read in another process keeps the WAL from starting over.
func (x index) hasReaders() (bool, error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: firstReadLock, Len: readLocks}
	err := unix.FcntlFlock(x.Fd(), unix.F_GETLK, &lock)
	return lock.Type != unix.F_UNLCK, err
}

// gate keeps the writers of other processes out. BEGIN IMMEDIATE would not do: it also reads, which
// keeps the WAL from starting over. This is the bare lock, and since a POSIX lock belongs to the
// process, our own next write takes it over with no gap, and releases it.
type gate struct {
	index
	missedAt time.Time // when a writer last ended one transaction and began the next between two tries
}

// A writer that leaves no pause is caught only by trying without one.
const spinAfterMiss = 5 * time.Second

func (g *gate) shut(ctx context.Context, deadline time.Time) (shut bool, err error) {
	before, err := g.read()
	for err == nil {
		err = unix.FcntlFlock(g.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: writeLock, Len: 1})
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
			g.missedAt = time.Time{}
			return err == nil, err
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false, context.Cause(ctx)
		}
		if err = nil; time.Since(g.missedAt) < spinAfterMiss {
			runtime.Gosched()
			continue
		}
		time.Sleep(time.Millisecond)
		var now state
		if now, err = g.read(); now.frames != before.frames {
			g.missedAt, before = time.Now(), now
		}
	}
	return false, err
}

// open must not run during a write of our own, whose lock it would release.
func (g *gate) open() {
	_ = unix.FcntlFlock(g.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: writeLock, Len: 1}) // fails only once closed
}
