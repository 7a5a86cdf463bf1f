package conn

import (
	"cmp"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

// user is what the present caller has done to a connection that others will use next.
type user struct {
	started      bool
	changesStart int64           // SQLite's total of changed rows, at its first statement
	session      *value.Counters // what came before that, for a call through package stdlib
	deferredKeys bool            // it ran PRAGMA defer_foreign_keys
	savepoints   bool            // it may have left one open
	schema       bool            // it may have changed the schema
}

// noteUse runs before each of a user's statements.
func (c *Conn) noteUse(s *Stmt, session *value.Counters) error {
	if c.broken {
		return errBroken(s.SQL)
	}
	u := &c.user
	if session != nil && c.role != Reader {
		u.started, u.session = false, session
		c.raw.SetLastInsertID(session.LastInsertID)
	}
	if !u.started {
		u.started = true
		_, u.changesStart = c.raw.Changes()
	}
	if s.schema || s.alone {
		c.epoch++
	}
	c.plain.unsure = c.plain.unsure || s.temporary && s.schema || s.alone
	if c.role == Plain && s.temporary && s.writes && c.plain.objects > 0 { // perhaps to a table that OnConnect has made
		c.plain.hidden = true
	}
	c.plain.hadOwnTables = c.plain.hadOwnTables || s.temporary && s.schema || s.attach
	if c.role == Plain && (s.schema || s.attach || s.detach) {
		c.emptyCache()
	}
	u.savepoints, u.schema = u.savepoints || s.savepoint, u.schema || s.schema
	c.tainted = c.tainted || s.temporary && c.role == Writer
	c.noteTargets(s)
	return c.noteIntents(s)
}

// count adds what s has written to the counters of its session.
func (c *Conn) count(s *Stmt) {
	u := &c.user
	if u.session == nil || !s.writes || c.broken {
		return
	}
	last, total := c.raw.Changes()
	if s.changes || total != u.changesStart {
		u.session.Changes = last
	}
	u.session.LastInsertID = c.raw.LastInsertID()
	u.session.TotalChanges += total - u.changesStart
	u.changesStart = total
}

// UsedSavepoints reports whether the present user may have left a savepoint of its own open.
func (c *Conn) UsedSavepoints() bool { return c.user.savepoints }

// UserLeftMarks reports whether a later user of the same transaction could tell that the present one
// was there. After a change of the schema, SQLite ends all running queries at each ROLLBACK TO.
func (c *Conn) UserLeftMarks() bool { return c.user.schema || c.tainted }

// ForgetUser clears what one caller could leave on the connection for the next.
// What cannot be cleared makes the connection [Conn.Spent].
func (c *Conn) ForgetUser() {
	deferredKeys := c.user.deferredKeys
	c.stop, c.user = nil, user{}
	if c.broken {
		return
	}
	c.raw.SetLastInsertID(0)
	if deferredKeys {
		c.schemaKnown = false
		if _, err := c.pragma("defer_foreign_keys=0"); err != nil {
			c.abandon()
		}
	}
}

// countChangesByUser replaces two functions whose counts SQLite has no call to clear.
func (c *Conn) countChangesByUser() error {
	define := func(name string, pick func(before value.Counters, last, since int64) int64) error {
		return c.translate("", c.raw.Define(engine.Function{Name: name, Innocuous: true, Call: func([]value.Value) (value.Value, error) {
			last, total := c.raw.Changes()
			return value.Int(pick(*cmp.Or(c.user.session, new(value.Counters)), last, total-c.user.changesStart)), nil
		}}))
	}
	if err := define("total_changes", func(before value.Counters, _, since int64) int64 { return before.TotalChanges + since }); err != nil {
		return err
	}
	return define("changes", func(before value.Counters, last, since int64) int64 {
		if since == 0 {
			return before.Changes
		}
		return min(last, since)
	})
}
