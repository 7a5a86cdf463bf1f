package c

// #include <stdlib.h>
// #include "bridge.h"
import "C"

import (
	"math"
	"runtime/cgo"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

type conn struct {
	raw    *C.lp_conn // nil once closed
	state  *C.lp_state
	cells  *value.Value // of the last batch
	handle cgo.Handle
	pages  *sharedPages // may be nil

	statements map[*stmt]struct{}
	args       encoder

	// For the callbacks.
	stopped    func() bool
	authorize  engine.Authorizer
	note       func(table string, rowID int64)
	functions  []engine.Function
	collations []func(a, b string) int
	fatal      error // a collation has panicked
	spillTo    string
	busySince  time.Duration
	tempError  error // of the last temporary file that failed
}

func boolean(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

func (c *conn) Prepare(sql string, authorize engine.Authorizer) (engine.Stmt, string, error) {
	if c.stopped() {
		return nil, "", errInterrupted
	}
	if len(sql) >= math.MaxInt32 {
		return nil, "", codeError(C.SQLITE_TOOBIG)
	}
	text := append([]byte(sql), 0) // SQLite copies text that has no terminator
	c.authorize = authorize
	p := C.lp_prepare(c.raw, (*C.char)(unsafe.Pointer(&text[0])), C.int(len(text)), boolean(authorize != nil))
	c.authorize = nil
	if p.rc != C.SQLITE_OK {
		return nil, "", c.translate(p.rc)
	}
	if p.stmt == nil {
		return nil, sql[p.consumed:], nil
	}
	s := &stmt{c: c, raw: p.stmt, readOnly: p.read_only != 0, integers: make(engine.Integers, p.params)}
	c.statements[s] = struct{}{}
	return s, sql[p.consumed:], nil
}

func (c *conn) CopyTo(target engine.Location) error {
	path, err := c.locate(target)
	if err != nil {
		return err
	}
	return engine.VacuumInto(c, engine.FileURI(path, "vfs="+C.LP_VFS))
}

func (c *conn) WatchRows(note func(table string, rowID int64)) {
	c.note = note
	C.lp_watch_rows(c.raw)
}

func (c *conn) Set(flag engine.Flag, on bool) error {
	return codeError(C.lp_set(c.raw, C.int(flag), boolean(on)))
}

func (c *conn) InTransaction() bool        { return c.state.in_transaction != 0 }
func (c *conn) ViolatesDeferredKeys() bool { return c.state.deferred_keys != 0 }
func (c *conn) LastInsertID() int64        { return int64(c.state.last_insert_id) }
func (c *conn) JoinWALWrites(on bool)      { c.state.join_wal_writes = boolean(on) }
func (c *conn) WALIndex() *[6]uint64       { return (*[6]uint64)(C.lp_wal_index(c.raw)) }

func (c *conn) SetLastInsertID(id int64) {
	c.state.last_insert_id, c.state.set_insert_id = C.int64_t(id), 1
}

func (c *conn) Changes() (last, total int64) {
	return int64(c.state.changes), int64(c.state.total_changes)
}

func (c *conn) Writable() bool {
	main := C.CString("main")
	defer C.free(unsafe.Pointer(main))
	return C.sqlite3_db_readonly(C.lp_db_of(c.raw), main) == 0
}

func (c *conn) CacheMisses() int {
	var misses, unused C.int
	C.sqlite3_db_status(C.lp_db_of(c.raw), C.SQLITE_DBSTATUS_CACHE_MISS, &misses, &unused, 0)
	return int(misses)
}

func (c *conn) Cramped() int64 { return 0 }

// closedBytes is what connections have freed by closing since the allocator last gave memory back.
var closedBytes atomic.Int64

func noteClosed(bytes int64) {
	if closedBytes.Add(bytes) > engine.SlackBytes {
		closedBytes.Store(0)
		C.lp_trim()
	}
}

func (c *conn) Trim() bool {
	if c.state.peak_bytes-c.state.used_bytes > engine.SlackBytes {
		c.state.peak_bytes = c.state.used_bytes
		C.lp_trim()
	}
	return true
}

func (c *conn) FindWAL() error {
	C.lp_find_wal(c.raw)
	return nil
}

func (c *conn) WALExtent() int64 {
	extent := c.state.wal_extent
	c.state.wal_extent = 0
	return int64(extent)
}

func (c *conn) setBusyTimeout(wait time.Duration) {
	c.state.busy_ms = C.int((wait + time.Millisecond - 1).Milliseconds())
}

func (c *conn) Checkpoint(mode engine.CheckpointMode, wait time.Duration) (used, copied int, err error) {
	c.setBusyTimeout(wait)
	var frames, moved C.int
	rc := C.lp_checkpoint(c.raw, C.int(mode), &frames, &moved)
	return int(frames), int(moved), c.translate(rc)
}

func (c *conn) Close() error {
	if c.raw == nil {
		return nil
	}
	c.stopped = func() bool { return false }
	for s := range c.statements {
		_ = s.Close() // cannot fail
	}
	c.leavePages()
	rc := C.lp_close(c.raw)
	last := *c.state
	C.lp_free(c.raw)
	noteClosed(int64(last.peak_bytes))
	c.raw, c.state, c.cells = nil, &last, nil
	c.handle.Delete()
	return codeError(rc)
}

// Abandon is Close, since SQLite recovers from its own failures.
func (c *conn) Abandon() { _ = c.Close() } // the reason for giving up says more
