package pure

import (
	"context"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

type conn struct {
	raw       *sqlite3.Conn
	vfsName   string
	stopped   func() bool       // nil while nothing may be interrupted
	authorize engine.Authorizer // during Prepare
	fetched   []value.Value     // the last batch, whose room the next one reuses

	heap      heap
	heapLimit int // the heap is not looked at more closely while it is smaller
	space     engine.Space
	fullSpace int64 // what it would have without a limit

	index walIndex
	wal   *walFile
}

// interruptContext is how the driver, which polls a context, polls c.stopped.
type interruptContext struct {
	context.Context
	c *conn
}

func (i *interruptContext) Err() error {
	if stopped := i.c.stopped; stopped != nil && stopped() {
		return context.Canceled
	}
	return nil
}

func (c *conn) forward(action sqlite3.AuthorizerActionCode, first, second, database, trigger string) sqlite3.AuthorizerReturnCode {
	if c.authorize == nil || action == sqlite3.AUTH_READ || action == sqlite3.AUTH_SELECT || action == sqlite3.AUTH_RECURSIVE {
		return sqlite3.AUTH_OK
	}
	return sqlite3.AuthorizerReturnCode(c.authorize(engine.Action(action), first, second, database, trigger))
}

func (c *conn) Prepare(sql string, authorize engine.Authorizer) (_ engine.Stmt, tail string, err error) {
	defer c.guard(enter(), &err)
	c.authorize = authorize
	raw, tail, err := c.raw.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
	if c.authorize = nil; raw == nil {
		return nil, tail, c.translate(err)
	}
	return &stmt{c: c, raw: raw, integers: make(engine.Integers, raw.BindCount())}, tail, nil
}

func (c *conn) CopyTo(target engine.Location) error {
	path, vfs := locate(target)
	return engine.VacuumInto(c, engine.FileURI(path, "vfs="+vfs))
}

func (c *conn) WatchRows(note func(table string, rowID int64)) {
	c.raw.UpdateHook(func(action sqlite3.AuthorizerActionCode, _, table string, rowID int64) {
		if action != sqlite3.AUTH_DELETE {
			note(table, rowID)
		}
	})
}

func (c *conn) Set(flag engine.Flag, on bool) error {
	_, err := c.raw.Config(sqlite3.DBConfig(flag), on)
	return c.translate(err)
}

func (c *conn) status(counter sqlite3.DBStatus) int {
	n, _, _ := c.raw.Status(counter, false) // it fails only for an unknown counter
	return int(n)
}

func (c *conn) InTransaction() bool          { return !c.raw.GetAutocommit() }
func (c *conn) ViolatesDeferredKeys() bool   { return c.status(sqlite3.DBSTATUS_DEFERRED_FKS) != 0 }
func (c *conn) CacheMisses() int             { return c.status(sqlite3.DBSTATUS_CACHE_MISS) }
func (c *conn) Changes() (last, total int64) { return c.raw.Changes(), c.raw.TotalChanges() }
func (c *conn) LastInsertID() int64          { return c.raw.LastInsertRowID() }
func (c *conn) SetLastInsertID(id int64)     { c.raw.SetLastInsertRowID(id) }

func (c *conn) Writable() bool {
	readOnly, _ := c.raw.ReadOnly("main")
	return !readOnly
}

func (c *conn) FindWAL() error {
	file, err := c.raw.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
	c.wal, _ = file.(*walFile)
	return c.translate(err)
}

func (c *conn) WALIndex() *[6]uint64 { return c.index.open(c.raw.Filename("main").String() + "-shm") }

func (c *conn) SharePages(int64, int) {}

func (c *conn) JoinWALWrites(on bool) {
	if c.wal != nil {
		c.wal.setBatching(on)
	}
}

func (c *conn) WALExtent() (extent int64) {
	if c.wal != nil {
		extent, c.wal.extent = c.wal.extent, 0
	}
	return extent
}

func (c *conn) Checkpoint(mode engine.CheckpointMode, wait time.Duration) (used, copied int, err error) {
	defer c.guard(enter(), &err)
	if err = c.raw.BusyTimeout(wait); err == nil {
		used, copied, err = c.raw.WALCheckpoint("main", sqlite3.CheckpointMode(mode))
	}
	return used, copied, c.translate(err)
}

func (c *conn) Close() (err error) {
	defer c.guard(enter(), &err)
	c.stopped = nil
	for _, stmt := range slices.Backward(slices.Collect(c.raw.Stmts())) {
		_ = stmt.Close() // it repeats what the last step reported
	}
	return c.release(true)
}

// Abandon closes the files without entering SQLite again, which leaves them as a crash would.
func (c *conn) Abandon() { _ = c.release(false) } // the reason for giving up says more

func (c *conn) release(usable bool) error {
	c.index.close()
	c.heap.setUsable(usable)
	defer vfs.Unregister(c.vfsName)
	defer c.space.Release()
	return c.translate(c.raw.Close())
}
