package conn

import (
	"strconv"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

// InTransaction reports whether a transaction is open. SQLite ends one by itself after some errors.
func (c *Conn) InTransaction() bool { return !c.broken && c.raw.InTransaction() }

// BeginRead starts a transaction whose snapshot its first query takes.
func (c *Conn) BeginRead() error {
	c.takeShare()
	return c.runControl("BEGIN")
}

// BeginWrite takes the write lock, waiting for other processes up to the busy timeout.
func (c *Conn) BeginWrite() error { return c.runControl("BEGIN IMMEDIATE") }

// Commit commits. After an error the transaction is gone all the same.
func (c *Conn) Commit() error {
	c.stop, c.schemaKnown = nil, false
	announced := c.announceCommit()
	c.mayCommit()
	err := c.commit()
	if err != nil {
		c.Rollback()
	}
	c.PublishCommits()
	c.tellCommit(announced, err)
	return err
}

func (c *Conn) commit() error {
	if c.broken {
		return errBroken("COMMIT")
	}
	c.raw.JoinWALWrites(true)
	err := c.runUnwatched("COMMIT")
	if !c.broken {
		c.raw.JoinWALWrites(false)
	}
	return err
}

// PublishCommits tells readers what they cannot see in the WAL index, unless a transaction is open.
func (c *Conn) PublishCommits() {
	if c.InTransaction() {
		return
	}
	if c.analyzed {
		c.analyzed = false
		c.db.analyses.Add(1)
	}
	if c.countCommit(); c.role != Writer {
		c.db.tellListener()
	}
}

// StatisticsChanged reports whether ANALYZE has run since the connection was opened.
// SQLite does not tell other connections, which would go on planning with the old figures.
func (c *Conn) StatisticsChanged() bool { return c.analyses != c.db.analyses.Load() }

// EndRead ends a read transaction, or else leaves the connection broken.
func (c *Conn) EndRead() { c.end("COMMIT") }

// Rollback ends the transaction if there is one, or else leaves the connection broken.
func (c *Conn) Rollback() { c.end("ROLLBACK") }

func (c *Conn) end(statement string) {
	if c.schemaKnown = false; c.InTransaction() && c.runUnwatched(statement) != nil {
		c.abandon()
	}
}

// savepoint names a savepoint of ours by how deeply it is nested.
type savepoint struct{ open, release, rollback string }

var shallowSavepoints = [...]savepoint{newSavepoint(0), newSavepoint(1), newSavepoint(2)}

func newSavepoint(depth int) savepoint {
	name := savepointPrefix + strconv.Itoa(depth)
	return savepoint{"SAVEPOINT " + name, "RELEASE " + name, "ROLLBACK TO " + name}
}

func savepointAt(depth int) savepoint {
	if depth < len(shallowSavepoints) {
		return shallowSavepoints[depth]
	}
	return newSavepoint(depth)
}

// OpenSavepoint opens our savepoint at depth.
func (c *Conn) OpenSavepoint(depth int) error { return c.runUnwatched(savepointAt(depth).open) }

// ReleaseSavepoint keeps the work of our savepoint at depth.
func (c *Conn) ReleaseSavepoint(depth int) error { return c.runUnwatched(savepointAt(depth).release) }

// UndoSavepoint rolls back and closes our savepoint at depth.
func (c *Conn) UndoSavepoint(depth int) error {
	c.schemaKnown = false
	if err := c.runUnwatched(savepointAt(depth).rollback); err != nil {
		return err
	}
	return c.ReleaseSavepoint(depth)
}

// CheckDeferredKeys reports what would otherwise fail everybody's COMMIT.
func (c *Conn) CheckDeferredKeys() error {
	if c.raw.ViolatesDeferredKeys() {
		return dberr.WithText(dberr.New(dberr.ForeignKey, "", "%s", dberr.ForeignKeyFailed), dberr.ForeignKeyFailed)
	}
	return nil
}

// runUnwatched is runControl for a statement that must not be interrupted.
func (c *Conn) runUnwatched(query string) error {
	stop := c.stop
	c.stop = nil
	err := c.runControl(query)
	c.stop = stop
	return err
}

// runControl runs one of our own constant statements, which stay compiled.
func (c *Conn) runControl(query string) error {
	stmt, err := c.controlStmt(query)
	if err != nil {
		return err
	}
	return c.translate(query, stmt.Run(&noArgs))
}

func (c *Conn) controlStmt(query string) (stmt engine.Stmt, err error) {
	if c.broken {
		return nil, errBroken(query)
	}
	if stmt = c.control[query]; stmt == nil {
		if stmt, _, err = c.raw.Prepare(query, nil); err != nil {
			return nil, c.translate(query, err)
		}
		c.control[query] = stmt
	}
	return stmt, nil
}

var noArgs value.Args
