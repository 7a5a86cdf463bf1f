package conn

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/sqltext"
)

// ErrNeedsPlain is how a shared connection turns down a session's statement that it cannot run as SQLite would.
var ErrNeedsPlain = errors.New("litepace: the statement needs a connection of its own")

// Shareable reports whether the statement neither asks nor changes anything about its connection.
func (s *Stmt) Shareable() bool {
	return s.raw != nil && !s.Script() && !s.counters && !s.schema && !s.temporary && !s.alone
}

// noteQuestions finds the pragmas whose answer depends on the connection that is asked.
func (s *Stmt) noteQuestions() {
	text := strings.ToLower(s.SQL)
	asTable := strings.Contains(text, "pragma_")
	s.counters = s.counters || asTable
	if (s.pragma || asTable) && strings.Contains(text, "data_version") { // comparable only on one connection
		s.c.plain.hidden = true
	}
}

// MayKeepRows reports whether a violated constraint could leave the statement's earlier rows in place, as FAIL does.
func (s *Stmt) MayKeepRows() bool {
	const fail = 3
	return strings.Contains(strings.ToLower(s.SQL), "fail") || s.has(func(i instruction) bool {
		return strings.HasPrefix(i.opcode, "Halt") && i.p2 == fail
	})
}

// has reports whether the statement's program has such an instruction, or cannot be read.
// The answer is kept, so each role has only one question.
func (s *Stmt) has(such func(instruction) bool) bool {
	if s.explained != s.c.epoch+1 {
		defer s.c.keepDeferral()()
		program, err := s.c.explain(s.SQL)
		s.explained, s.found = s.c.epoch+1, err != nil || slices.ContainsFunc(program, such)
	}
	return s.found
}

// plain is what the user of a [Plain] connection has made of it.
type plain struct {
	settings map[string]string // what each one that was set used to be
	hidden   bool              // one of them cannot be read back
	files    int               // how many were attached by OnConnect
	objects  int               // how many temporary ones it made
	unsure   bool              // differs is out of date
	differs  bool

	hadOwnTables bool // a rollback may have taken one from under a cached statement
}

// OpenPlain opens a [Plain] connection.
func (d *Database) OpenPlain(ctx context.Context, profile *Profile) (c *Conn, err error) {
	if c, err = d.open(ctx, Plain, profile, new(Activity)); err != nil {
		return nil, err
	}
	if c.plain = (plain{settings: map[string]string{}}); profile.OnConnect != nil {
		c.plain.files, c.plain.objects = c.countBelongings()
	}
	return c, nil
}

// ReadSchema catches up with what other connections have done. SQLite would not before it refuses some statements.
func (c *Conn) ReadSchema() error { return c.runControl(readSchema) }

// Describe compiles the first statement of query, and returns its text and how many arguments it takes.
func (c *Conn) Describe(query string) (text string, inputs int, err error) {
	if c.plain.hadOwnTables && c.cache[query] != nil {
		c.evict(query)
	}
	s, err := c.Prepare(query)
	if err != nil {
		return "", 0, err
	}
	if s.pragma { // it has taken effect, but only running it would expire other statements
		c.emptyCache()
	}
	return s.SQL, s.Inputs(), s.Finish()
}

// HasState reports whether another user could tell the connection from a new one, once its transaction has ended.
func (c *Conn) HasState() bool {
	p := &c.plain
	if !p.unsure || p.hidden {
		return p.differs || p.hidden
	}
	for name, before := range p.settings {
		if now, _ := c.pragma(name); now == before {
			delete(p.settings, name)
		}
	}
	files, objects := c.countBelongings()
	p.differs = len(p.settings) > 0 || files != p.files || objects != p.objects
	_, p.unsure = p.settings[deferral] // which ends by itself
	return p.differs
}

// keepDeferral goes around statements of our own, each of which would end the user's defer_foreign_keys.
func (c *Conn) keepDeferral() (restore func()) {
	if _, set := c.plain.settings[deferral]; set && !c.InTransaction() {
		if now, _ := c.pragma(deferral); now == "1" {
			return func() { _, _ = c.pragma(deferral + "=1") } // a broken connection fails the user's next statement
		}
	}
	return func() {}
}

const deferral = "defer_foreign_keys"

func (c *Conn) countBelongings() (files, objects int) {
	defer c.keepDeferral()()
	databases, err := c.Inspect("PRAGMA database_list")
	temporary := slices.ContainsFunc(databases, func(row []string) bool { return row[1] == "temp" })
	if files = len(databases) - 1; err != nil || !temporary {
		return files, 0
	}
	names, err := c.Inspect("SELECT name FROM temp.sqlite_schema")
	if err != nil {
		return -1, 0
	}
	return files - 1, len(names)
}

// compilePragma notes what a setting was, since most change as they are compiled.
func (c *Conn) compilePragma(s *Stmt, text string) (raw engine.Stmt, err error) {
	schema, name, hasArgument := sqltext.Pragma(text)
	switch main := schema == "" || schema == "main"; {
	case main && name == "journal_mode" && c.db.Access == InMemory:
		text = "SELECT 'memory' AS journal_mode"
	case main && slices.Contains(ForcedPragmas, name):
		text = "PRAGMA " + name
	case !hasArgument || slices.Contains(inspectingPragmas, name) || slices.Contains(workingPragmas, name):
	default:
		c.noteBefore(schema, name)
	}
	raw, _, err = c.raw.Prepare(text, authorizer{c, &s.traits, text}.authorize)
	s.pragma = true
	return raw, err
}

// needsVacuum reports whether a statement asks for auto_vacuum in a database that has no table yet.
// SQLite would take that for a new file, but WAL mode has written its first page.
func (c *Conn) needsVacuum(text string) bool {
	schema, name, hasArgument := sqltext.Pragma(text)
	if name != "auto_vacuum" || !hasArgument || schema != "" && schema != "main" || c.InTransaction() {
		return false
	}
	pages, _ := c.pragma("page_count")
	return pages == "1"
}

// ForcedPragmas would end WAL mode, shut other connections out, or go behind the checkpointer's back.
var ForcedPragmas = []string{"journal_mode", "locking_mode", "wal_autocheckpoint"}

// These take an argument and leave the connection as it was.
var workingPragmas = []string{"user_version", "application_id", "schema_version", "optimize", "incremental_vacuum", "wal_checkpoint"}

func (c *Conn) noteBefore(schema, name string) {
	p := &c.plain
	p.unsure, p.hidden = true, p.hidden || shapesFile(name) // those wait for a VACUUM
	if name != deferral {
		if name = sqltext.Quote(name); schema != "" {
			name = sqltext.Quote(schema) + "." + name
		}
	}
	if _, noted := p.settings[name]; !noted {
		p.settings[name], _ = c.pragma(name)
		p.hidden = p.hidden || p.settings[name] == ""
	}
}

// BusyTimeout is how long the user of a [Plain] connection wants to wait for a lock.
func (c *Conn) BusyTimeout() time.Duration {
	if len(c.plain.settings) == 0 {
		return c.profile.BusyTimeout
	}
	text, _ := c.pragma("busy_timeout")
	millis, _ := strconv.Atoi(text)
	return time.Duration(millis) * time.Millisecond
}

// Checkpoints reports whether the statement is PRAGMA wal_checkpoint.
func (s *Stmt) Checkpoints() bool { return s.pragma && s.alone && s.writes }

// WritesMain reports whether a statement on a [Plain] connection takes the write lock of the main database.
func (s *Stmt) WritesMain() bool {
	p := &s.c.plain
	switch {
	case !s.writes || s.Checkpoints():
		return false
	case s.pragma:
		return !s.temporary
	case !s.changes && strings.Contains(strings.ToLower(s.SQL), "exists"): // it may have nothing to do
	case !s.vacuum && !s.temporary && !p.unsure && !p.differs && !p.hidden:
		return true
	}
	return s.has(func(i instruction) bool {
		return i.p1 == 0 && (i.opcode == "Transaction" && i.p2 != 0 || i.opcode == "Vacuum" && i.p2 == 0) // else VACUUM INTO
	})
}
