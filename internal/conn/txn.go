package conn

import (
	"strconv"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/dberr"
)

// readSchema is the cheapest statement that makes SQLite take its snapshot.
const readSchema = "SELECT 1 FROM sqlite_schema LIMIT 0"

// InTransaction reports whether a transaction is open. SQLite ends one by itself after some errors.
func (c *Conn) InTransaction() bool { return !c.broken && !c.raw.GetAutocommit() }

// BeginRead starts a transaction whose snapshot its first query takes.
func (c *Conn) BeginRead() error {
	c.mapIfWorthwhile()
	if err := c.runControl("BEGIN"); err != nil || !c.attached {
		return err
	}
	// With an old schema, the name of a new table could find an attached one.
	return c.TakeSnapshot()
}

// TakeSnapshot fixes what the open transaction sees.
func (c *Conn) TakeSnapshot() error { return c.runControl(readSchema) }

// BeginWrite takes the write lock, waiting for other processes up to the busy timeout.
func (c *Conn) BeginWrite() error {
	c.schemaSeen = 0
	return c.runControl("BEGIN IMMEDIATE")
}

// Commit commits. After an error the transaction is gone all the same.
func (c *Conn) Commit() error {
	c.stop = nil
	c.wal.startBatch()
	err := c.runControl("COMMIT")
	c.wal.dropBatch()
	if err != nil {
		c.Rollback()
	}
	c.PublishCommits()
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
	c.db.commits.Add(1)
}

// StatisticsChanged reports whether ANALYZE has run since the connection was opened.
// SQLite does not tell other connections, which would go on planning with the old figures.
func (c *Conn) StatisticsChanged() bool { return c.analyses != c.db.analyses.Load() }

// EndRead ends a read transaction, or else leaves the connection broken.
func (c *Conn) EndRead() { c.end("COMMIT") }

// Rollback ends the transaction if there is one, or else leaves the connection broken.
func (c *Conn) Rollback() { c.end("ROLLBACK") }

func (c *Conn) end(statement string) {
	stop := c.stop
	c.stop = nil
	if c.InTransaction() && c.runControl(statement) != nil {
		c.broken = true
	}
	c.stop = stop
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
func (c *Conn) OpenSavepoint(depth int) error {
	c.stop, c.schemaSeen = nil, 0
	return c.runControl(savepointAt(depth).open)
}

// ReleaseSavepoint keeps the work of our savepoint at depth.
func (c *Conn) ReleaseSavepoint(depth int) error {
	c.stop = nil
	return c.runControl(savepointAt(depth).release)
}

// UndoSavepoint rolls back and closes our savepoint at depth.
func (c *Conn) UndoSavepoint(depth int) error {
	c.stop = nil
	if err := c.runControl(savepointAt(depth).rollback); err != nil {
		return err
	}
	return c.ReleaseSavepoint(depth)
}

// CheckDeferredKeys reports what would otherwise fail everybody's COMMIT.
func (c *Conn) CheckDeferredKeys() error {
	violations, _, err := c.raw.Status(sqlite3.DBSTATUS_DEFERRED_FKS, false)
	if violations != 0 {
		return dberr.New(dberr.ForeignKey, "", "%s", dberr.ForeignKeyFailed)
	}
	return c.translate("", err)
}

// UsedSavepoints reports whether the present user may have left a savepoint of its own open.
func (c *Conn) UsedSavepoints() bool { return c.usedSavepoints }

// ForgetUser clears what one caller could leave on the connection for the next.
func (c *Conn) ForgetUser() {
	c.stop, c.usedSavepoints = nil, false
	if c.broken {
		return
	}
	c.raw.SetLastInsertRowID(0)
	if c.deferredKeys {
		c.deferredKeys = false
		if _, err := c.pragma("defer_foreign_keys=0"); err != nil {
			c.broken = true
		}
	}
}

// runControl runs one of our own constant statements, which stay compiled.
func (c *Conn) runControl(query string) (err error) {
	defer c.guard(query, &err)
	if c.broken {
		return errBroken(query)
	}
	stmt := c.control[query]
	if stmt == nil {
		if stmt, _, err = c.raw.PrepareFlags(query, sqlite3.PREPARE_PERSISTENT); err != nil {
			return c.translate(query, err)
		}
		c.control[query] = stmt
	}
	return c.translate(query, stmt.Exec())
}
