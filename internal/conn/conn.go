// Package conn is one SQLite connection, and the only importer of the driver.
//
// A Conn has one user at a time. Cancellation is polled by that user's own
// goroutine, so an interrupt can never reach the connection's next user.
// The driver panics when memory or its stack runs out. Every entry point turns that into
// an error and abandons the Conn, which frees its locks. Its owner then replaces it.
package conn

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/dberr"
)

// Role says what a connection is for.
type Role uint8

// The roles of a connection.
const (
	Reader       Role = iota // runs read-only statements
	Writer                   // runs users' writes inside transactions that it controls
	Maintainer               // runs anything, with foreign keys off
	Checkpointer             // runs no user code
	settingUp                // any of those, while OnConnect runs a script
)

// Interrupter stops a running statement by returning an error. A context is one.
type Interrupter interface{ Err() error }

// Activity outlives a connection. It is written by the connection's user and read by anyone.
type Activity struct {
	Hits, Misses atomic.Int64 // of the statement cache
	caller.LastSQL
}

// Conn is a connection with its settings applied and a cache of statements.
type Conn struct {
	raw      *sqlite3.Conn
	db       *Database
	role     Role
	activity *Activity
	stop     Interrupter
	broken   bool // raw is closed
	vfsName  string
	heap     heap
	share    share

	cache   map[string]*Stmt
	uses    uint64  // orders cached statements by last use
	inUse   []*Stmt // prepared and not yet finished
	control map[string]*sqlite3.Stmt

	generation  int  // of the schema
	schemaKnown bool // the open transaction is known to be in that generation

	observed *traits // where the authorizer reports while a user's statement is prepared
	user     user
	changed  map[string]*TableChanges // by a Maintainer
	tainted  bool                     // a user has changed the temporary database
	analyzed bool                     // the open transaction may have changed the planner's statistics
	analyses uint64                   // Database.analyses when the connection was opened

	index    walIndex
	wal      *walFile
	pageSize int
	attached bool
	layout   layout
}

// Watch makes statements fail with stop's error once it has one. Nil watches nothing.
func (c *Conn) Watch(stop Interrupter) { c.stop = stop }

// Spent reports whether the connection should be replaced, once no transaction is open.
func (c *Conn) Spent() bool { return c.broken || c.tainted || c.bloated() }

// interruptContext is how the driver, which polls a context, polls c.stop.
type interruptContext struct {
	context.Context
	c *Conn
}

func (i *interruptContext) Err() error {
	if i.c.stop == nil {
		return nil
	}
	return i.c.stop.Err()
}

// enter makes a fault a panic: a failed read of a mapped file, or a stack that has reached its fence.
func enter() (previous bool) { return debug.SetPanicOnFault(true) }

// guard must be deferred, with the result of enter, around every call into the driver that can allocate.
func (c *Conn) guard(entered bool, query string, err *error) {
	debug.SetPanicOnFault(entered)
	if cause := recover(); cause != nil {
		*err = c.breakDown(query, cause)
	}
}

func (c *Conn) breakDown(query string, cause any) error {
	defer c.abandon()
	switch err, ok := cause.(error); {
	case c.broken:
		return errBroken(query)
	case ok && strings.Contains(err.Error(), "out of memory"):
		return dberr.New(dberr.NoMemory, query, "out of memory: the statement needs more than the %d MiB that a connection may use", c.db.MemoryBytes>>20)
	case c.heap.overflowed():
		return dberr.New(dberr.Generic, query, "the statement is nested too deeply for a stack of %d MiB", stackBytes>>20)
	default:
		return dberr.New(dberr.IO, query, "the connection failed and will be replaced: %v", cause)
	}
}

// abandon closes the files without entering SQLite again, which leaves them as a crash would.
func (c *Conn) abandon() {
	if c.broken {
		return
	}
	c.broken, c.schemaKnown = true, false
	c.index.close()
	c.heap.setUsable(false)
	_ = c.raw.Close() // the reason for giving up says more
	c.returnShare()
	vfs.Unregister(c.vfsName)
}

func errBroken(query string) error {
	return dberr.New(dberr.IO, query, "the connection failed earlier in this transaction")
}

// translate turns an error of the driver into ours.
func (c *Conn) translate(query string, err error) error {
	if err == nil {
		return nil
	}
	c.schemaKnown = false // SQLite may have ended the transaction
	var code sqlite3.ExtendedErrorCode
	if !errors.As(err, &code) {
		return err
	}
	if primary := code.Code(); c.stop != nil && (primary == sqlite3.INTERRUPT || primary == sqlite3.BUSY) {
		if reason := c.stop.Err(); reason != nil {
			return reason
		}
	}
	message := strings.TrimPrefix(err.Error(), "sqlite3: ")
	message = strings.TrimPrefix(message, "SQL logic error: ")
	message = strings.TrimPrefix(message, "constraint failed: ")
	if code.Code() == sqlite3.BUSY {
		message += ": another process or another open of " + c.db.Path + " holds a lock"
	}
	if (code == sqlite3.IOERR_WRITE || code.Code() == sqlite3.FULL) && c.wal != nil && c.wal.landed {
		return dberr.New(dberr.IO, query, "disk I/O error, after the data may have been written: %w", c.wal.failure)
	}
	if code == sqlite3.IOERR_WRITE && c.wal != nil && c.wal.failure != nil {
		return dberr.New(int(code), query, "disk I/O error: %w", c.wal.failure)
	}
	if system := errors.Unwrap(err); system != nil {
		return dberr.New(int(code), query, "%s%w", strings.TrimSuffix(message, system.Error()), system)
	}
	return dberr.New(int(code), query, "%s", message)
}

// Close closes the connection and rolls back its transaction. A nil Conn is closed already.
func (c *Conn) Close() (err error) {
	if c == nil || c.broken {
		return nil
	}
	defer c.abandon()
	defer c.guard(enter(), "", &err)
	if c.stop = nil; c.raw == nil {
		return nil
	}
	for _, stmt := range slices.Backward(slices.Collect(c.raw.Stmts())) {
		c.finalize(stmt)
	}
	c.index.close()
	c.heap.setUsable(!c.broken)
	return c.translate("", c.raw.Close())
}

// finalize ignores errors: they repeat what the statement's last step reported.
func (c *Conn) finalize(stmt *sqlite3.Stmt) {
	var ignored error
	defer c.guard(enter(), "", &ignored)
	if !c.broken {
		_ = stmt.Close()
	}
}
