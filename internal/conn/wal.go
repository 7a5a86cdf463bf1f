package conn

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
)

// Version changes with every commit to the database, by any process. It is the
// first copy of the WAL index header, which SQLite writes last in a commit.
// https://sqlite.org/walformat.html#the_wal_index_header
type Version [6]uint64

// ReadVersion stores the current Version in v, and reports whether there is one to be had.
// A snapshot taken after this call stays current for as long as the Version does not change.
func (c *Conn) ReadVersion(v *Version) bool {
	switch {
	case c.attached: // other files change unseen
		return false
	case c.db.Access == InMemory || c.db.Access == Immutable:
		// In this order, since a commit is counted before its connection leaves the committers.
		v[1] = uint64(c.db.committers.Load())
		v[0] = c.db.commits.Load()
		return v[1] == 0
	case c.index == nil:
		return false
	}
	for i := range v {
		v[i] = atomic.LoadUint64(&c.index[i])
	}
	return true
}

// mayCommit keeps snapshots of a database in memory from being reused until countCommit. A new snapshot
// shows a commit at once, so a later read of an old one would go back in time.
func (c *Conn) mayCommit() {
	if c.db.Access == InMemory && !c.committing {
		c.committing = true
		c.db.committers.Add(1)
	}
}

// mayAutocommit comes before each step, which is a commit too where the user controls transactions.
func (s *Stmt) mayAutocommit() {
	if c := s.c; s.writes && (c.role == Maintainer || c.role == Plain) {
		c.mayCommit()
	}
}

func (c *Conn) countCommit() {
	if c.db.commits.Add(1); c.committing {
		c.committing = false
		c.db.committers.Add(-1)
	}
}

// WALBytes is how far into the WAL the connection has written since the previous call,
// whether that was committed or not. It is negative if there were no writes.
func (c *Conn) WALBytes() int64 {
	c.takeWALExtent()
	extent := c.walExtent
	c.walExtent = 0
	return cmp.Or(extent, -1)
}

// WALBytesAt is how much of the WAL was in use at a Version that ReadVersion gave, whoever wrote it.
func (c *Conn) WALBytesAt(v *Version) int64 {
	const mxFrame = 4 // which stays 0 without a WAL
	return c.frameBytes(int((*[12]uint32)(unsafe.Pointer(v))[mxFrame]))
}

func (c *Conn) frameBytes(frames int) int64 {
	return int64(frames) * int64(c.pageSize+engine.FrameHeaderBytes)
}

// WALPath is the name of the WAL file, with symbolic links resolved. A connection must have been opened.
func (d *Database) WALPath() string { return d.walPath }

// HasWAL reports whether that file is there.
func (d *Database) HasWAL() bool {
	_, err := os.Stat(d.walPath)
	return err == nil && !d.Moved()
}

// Hold is [engine.Engine.Hold] for the file that the connections have opened.
func (d *Database) Hold() (release func(), err error) {
	if d.Moved() {
		return nil, os.ErrNotExist
	}
	return d.Engine.Hold(strings.TrimSuffix(d.walPath, "-wal"))
}

// Progress is the outcome of a checkpoint.
type Progress struct {
	Used, Copied int64 // bytes of the WAL
	Blocked      bool  // a reader or writer kept it from doing all that its mode asks
	Contended    bool  // another process is running a checkpoint; nothing else is known
}

// Checkpoint copies the WAL into the database, waiting up to wait for each lock.
func (c *Conn) Checkpoint(mode engine.CheckpointMode, wait time.Duration) (p Progress, err error) {
	if c.broken {
		return p, errBroken("")
	}
	used, copied, err := c.raw.Checkpoint(mode, wait)
	if err = c.translate("", err); errors.Is(err, dberr.ErrBusy) {
		p.Blocked, p.Contended, err = true, used < 0, nil
	}
	p.Used, p.Copied = c.frameBytes(max(used, 0)), c.frameBytes(max(copied, 0))
	return p, err
}
