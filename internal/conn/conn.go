// Package conn is the policy on one SQLite connection, of either engine.
//
// A Conn has one user at a time. Cancellation is polled by that user's own
// goroutine, so an interrupt can never reach the connection's next user.
// After a fatal error the Conn is abandoned, which frees its locks. Its owner then replaces it.
package conn

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
)

// Role says what a connection is for.
type Role uint8

// The roles of a connection.
const (
	Reader       Role = iota // runs read-only statements
	Writer                   // runs users' writes inside transactions that it controls
	Maintainer               // runs anything, with foreign keys off
	Plain                    // runs anything, as SQLite does, for one caller at a time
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
	raw      engine.Conn
	db       *Database
	role     Role
	profile  *Profile
	activity *Activity
	stop     Interrupter
	writing  bool // the running statement is one whose interruption would roll back the transaction
	broken   bool // raw cannot be used
	released bool // and is closed
	share    share

	cache   map[string]*Stmt
	uses    uint64  // orders cached statements by last use
	inUse   []*Stmt // prepared and not yet finished
	control map[string]engine.Stmt

	generation  int  // of the schema
	epoch       int  // counts the statements of its own that may change what a name means
	schemaKnown bool // the open transaction is known to be in that generation

	user      user
	plain     plain
	changed   map[string]*TableChanges // by a Maintainer
	replacing struct {
		generation int  // plus 1
		found      bool // the schema has a REPLACE clause
	}
	tainted  bool   // a user has changed the temporary database
	analyzed bool   // the open transaction may have changed the planner's statistics
	analyses uint64 // Database.analyses when the connection was opened

	written   Tables // by a Writer, since its last commit
	walExtent int64  // taken from raw, and not yet reported by WALBytes

	committing bool     // one of Database.committers
	index      *Version // in shared memory; may be nil
	pageSize   int
	attached   bool
	claims     []*claim // on attached files
	layout     layout
}

// Watch makes statements fail with stop's error once it has one. Nil watches nothing.
func (c *Conn) Watch(stop Interrupter) { c.stop = stop }

// Writing reports whether an interrupt would now cost the whole transaction. A read can be stopped alone.
func (c *Conn) Writing() bool { return c.writing }

// Broken reports whether the connection has failed for good.
func (c *Conn) Broken() bool { return c.broken }

// Spent reports whether the connection should be replaced, once no transaction is open.
func (c *Conn) Spent() bool { return c.broken || c.tainted || !c.raw.Trim() }

func (c *Conn) stopped() bool { return c.stop != nil && c.stop.Err() != nil }

func (c *Conn) abandon() {
	if !c.released {
		c.raw.Abandon()
		c.forget()
	}
}

// forget follows the end of raw.
func (c *Conn) forget() {
	c.broken, c.released, c.schemaKnown, c.index = true, true, false, nil
	c.activity.Set(nil) // it points into a statement, and so would keep all of the connection's memory
	if c.db.connections.Add(-1); c.committing {
		c.countCommit()
	}
	c.returnShare()
	for _, held := range c.claims {
		held.release()
	}
}

func errBroken(query string) error {
	return dberr.New(dberr.IO, query, "the connection failed earlier in this transaction")
}

// translate turns an error of the engine into ours.
func (c *Conn) translate(query string, err error) error {
	if err == nil {
		return nil
	}
	c.schemaKnown = false // SQLite may have ended the transaction
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	var cramped int64
	if c.raw != nil {
		cramped = c.raw.Cramped()
	}
	if failure.Fatal {
		c.abandon()
	}
	message := failure.Message
	switch primary := failure.Code & 0xff; {
	case (primary == dberr.Interrupt || primary == dberr.Busy) && c.stopped():
		return c.stop.Err()
	case primary == dberr.Busy:
		message += ": another process or another open of " + c.db.Path + " holds a lock"
	case c.db.Access == ReadOnly && (primary == dberr.CantOpen || primary == dberr.ReadOnly && failure.Code != primary):
		message += ": reading a file in WAL mode needs its -wal and -shm files, or the right to create them; if nothing changes the file, use the Immutable mode"
	case primary == dberr.NoMemory && cramped > 0:
		message += fmt.Sprintf(": the process is short of address space, so this connection has only %d MiB; raise `ulimit -v`", cramped>>20)
	case primary == dberr.NoMemory:
		message += fmt.Sprintf(": the statement needs more than a connection may use, which is %d MiB unless hard_heap_limit is lower", c.db.MemoryBytes>>20)
	}
	if failure.Cause != nil {
		return dberr.WithText(dberr.New(failure.Code, query, "%s: %w", message, failure.Cause), failure.Text)
	}
	return dberr.WithText(dberr.New(failure.Code, query, "%s", message), failure.Text)
}

// Close closes the connection and rolls back its transaction. A nil Conn is closed already.
func (c *Conn) Close() error {
	if c == nil {
		return nil
	}
	if c.broken {
		c.abandon()
		return nil
	}
	c.stop = nil
	if err := c.raw.Close(); err != nil {
		c.abandon()
		return c.translate("", err)
	}
	c.forget()
	return nil
}

func (c *Conn) finalize(stmt engine.Stmt) {
	if stmt != nil && !c.broken {
		_ = c.translate("", stmt.Close()) // if it fails, the connection's next use does
	}
}
