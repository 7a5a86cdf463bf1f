package conn

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/internal/value"
)

// ErrWrites is how a Reader turns down a statement that belongs on the writer.
var ErrWrites = errors.New("litepace: the statement writes")

// ErrWritesAlone is [ErrWrites] for a statement that must run outside any transaction.
var ErrWritesAlone = fmt.Errorf("%w outside a transaction", ErrWrites)

// Stmt is a compiled statement.
type Stmt struct {
	SQL string
	traits

	c          *Conn
	raw        engine.Stmt // nil for text with no statement in it
	script     string      // the text that it is the first statement of
	rest       string      // the statements that follow it there
	generation int
	params     params
	misquoted  error // for a caller to whom double quotes mean names
	cached     bool
	busy       bool
	lastUse    uint64

	explained int  // the epoch of found, plus 1
	found     bool // what has was asked for

	runs         int // that could have done without a savepoint
	allOrNothing bool
	sources      *Tables // nil until they are asked for

	args     value.Args // until it has started
	started  bool
	compiles int // how often SQLite had recompiled it when columns was made
	columns  *value.Columns
}

// Writes reports whether the statement can change the database.
func (s *Stmt) Writes() bool { return s.writes }

// Alone reports whether the statement, like VACUUM, must run outside any transaction.
func (s *Stmt) Alone() bool { return s.alone && s.rest == "" }

// OutsideTransaction is [Stmt.Alone] for a statement that may be part of a script.
func (s *Stmt) OutsideTransaction() bool { return s.alone }

// Detaches reports whether the statement is DETACH.
func (s *Stmt) Detaches() bool { return s.detach }

// Savepoint reports whether the statement opens, releases or undoes a savepoint.
func (s *Stmt) Savepoint() bool { return s.savepoint }

// ChangesSchema reports whether the statement, like CREATE INDEX, may take long whatever its arguments.
func (s *Stmt) ChangesSchema() bool { return s.schema }

// Script reports whether more statements follow this one.
func (s *Stmt) Script() bool { return s.rest != "" }

// FitsInSavepoint reports whether the statement starts a script that a savepoint of ours can make atomic.
// Around one that uses or leaves a savepoint of its transaction, ours would be undone, or release that.
func (s *Stmt) FitsInSavepoint() bool { return s.Script() && !sqltext.SharesSavepoints(s.script) }

// Inputs is how many arguments SQLite counts.
func (s *Stmt) Inputs() int { return len(s.params.names) }

// Control returns BEGIN, COMMIT or ROLLBACK if the statement is one of those.
func (s *Stmt) Control() string { return s.control }

// CheckStandsAlone refuses a statement that would be meaningless as a transaction of its own.
func (s *Stmt) CheckStandsAlone() error {
	if s.local == "" || s.Script() {
		return nil
	}
	return dberr.New(dberr.Misuse, s.SQL, "%s", s.local)
}

// Check compiles the first statement of query.
func (c *Conn) Check(query string) error {
	s, err := c.Prepare(query)
	if err != nil {
		return err
	}
	return cmp.Or(s.Finish(), s.misquoted)
}

// Query prepares and binds a single statement whose rows the caller will read.
func (c *Conn) Query(query string, args *value.Args) (*Stmt, error) {
	s, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	return s.Query(args)
}

// Query binds a prepared statement. It returns the statement to read in its place,
// or finishes it.
func (s *Stmt) Query(args *value.Args) (*Stmt, error) {
	s, err := s.renew()
	switch {
	case err != nil:
		return nil, err
	case args.Session != nil && !s.Shareable():
		err = ErrNeedsPlain
	case s.Script():
		err = dberr.New(dberr.Misuse, s.SQL+s.rest, "a query must be one statement; Exec runs several")
	case s.raw == nil:
		err = dberr.New(dberr.Misuse, "", "the query is empty")
	case s.c.role == Reader && s.local != "":
		err = s.CheckStandsAlone()
	case s.c.role == Reader && s.writes && s.alone:
		err = ErrWritesAlone
	case s.c.role == Reader && s.writes:
		err = ErrWrites
	default:
		err = s.checkDrop()
	}
	if err != nil {
		_ = s.Finish() // it has not run
		return nil, err
	}
	source := argSource{args: args}
	return s.bind(&source)
}

// Finish ends this use of the statement. It reports the failure of a write whose
// rows were not all read. Finishing twice does nothing.
func (s *Stmt) Finish() (err error) {
	if !s.busy {
		return nil
	}
	if s.started && !s.c.broken {
		err = s.c.translate(s.SQL, s.raw.Reset())
		s.c.count(s)
	}
	s.started = false
	s.dropArgs()
	s.c.checkIn(s)
	return err
}
