package conn

import (
	"errors"
	"time"
	"unsafe"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/dberr"
)

// frameHeaderBytes precedes each page in the WAL: https://sqlite.org/fileformat.html#walformat
const frameHeaderBytes = 24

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
		v[0] = c.db.commits.Load()
		return true
	default:
		return c.index.read(v)
	}
}

// WALBytes is how far into the WAL the connection has written since the previous call,
// whether that was committed or not. It is negative if there were no writes.
func (c *Conn) WALBytes() int64 {
	if c.wal == nil || c.wal.extent == 0 {
		return -1
	}
	extent := c.wal.extent
	c.wal.extent = 0
	return extent
}

// WALBytesAt is how much of the WAL was in use at a Version that ReadVersion gave, whoever wrote it.
func (c *Conn) WALBytesAt(v *Version) int64 {
	const mxFrame = 4 // which stays 0 without a WAL
	return c.frameBytes(int((*[12]uint32)(unsafe.Pointer(v))[mxFrame]))
}

func (c *Conn) frameBytes(frames int) int64 {
	return int64(frames) * int64(c.pageSize+frameHeaderBytes)
}

// WALPath is the name of the WAL file, with symbolic links resolved.
func (c *Conn) WALPath() string { return c.raw.Filename("main").WAL() }

// CheckpointMode is how much a checkpoint does: https://sqlite.org/c3ref/wal_checkpoint_v2.html
type CheckpointMode = sqlite3.CheckpointMode

// The modes of a checkpoint.
const (
	Passive  = sqlite3.CHECKPOINT_PASSIVE
	Restart  = sqlite3.CHECKPOINT_RESTART
	Truncate = sqlite3.CHECKPOINT_TRUNCATE
)

// Progress is the outcome of a checkpoint.
type Progress struct {
	Used, Copied int64 // bytes of the WAL
	Blocked      bool  // a reader or writer kept it from doing all that its mode asks
	Contended    bool  // another process is running a checkpoint; nothing else is known
}

// Checkpoint copies the WAL into the database, waiting up to wait for each lock.
func (c *Conn) Checkpoint(mode CheckpointMode, wait time.Duration) (p Progress, err error) {
	defer c.guard(enter(), "", &err)
	if err := c.raw.BusyTimeout(wait); err != nil {
		return p, c.translate("", err)
	}
	used, copied, err := c.raw.WALCheckpoint("main", mode)
	if err = c.translate("", err); errors.Is(err, dberr.ErrBusy) {
		p.Blocked, p.Contended, err = true, used < 0, nil
	}
	p.Used, p.Copied = c.frameBytes(max(used, 0)), c.frameBytes(max(copied, 0))
	return p, err
}
