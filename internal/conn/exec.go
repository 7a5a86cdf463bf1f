package conn

import (
	"errors"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/value"
)

// Result is what a call changed. Its fields are zero where it inserted or changed nothing.
type Result struct {
	RowsAffected int64
	LastInsertID int64
}

func (r *Result) add(other Result) {
	r.RowsAffected += other.RowsAffected
	if other.LastInsertID != 0 {
		r.LastInsertID = other.LastInsertID
	}
}

// Exec runs every statement of query. The caller makes that atomic.
func (c *Conn) Exec(query string, args *value.Args) (Result, error) {
	s, err := c.Prepare(query)
	if err != nil {
		return Result{}, err
	}
	return s.Exec(args)
}

// Exec runs and finishes s, and then the rest of its script.
func (s *Stmt) Exec(args *value.Args) (Result, error) { return s.ExecEach(args, nil) }

// ExecEach is [Stmt.Exec] with a function that sees each statement first, and may stop the script.
func (s *Stmt) ExecEach(args *value.Args, before func(*Stmt) error) (total Result, err error) {
	if s, err = s.runToLast(args, before, &total); err == nil {
		err = s.runAndFinish(&total)
	}
	if err != nil {
		return Result{}, err
	}
	return total, nil
}

// QueryLast is [Stmt.ExecEach], but leaves the last statement's rows to be read. It returns nil if there is no statement.
func (s *Stmt) QueryLast(args *value.Args, before func(*Stmt) error) (*Stmt, error) {
	s, err := s.runToLast(args, before, new(Result))
	if err == nil && s.raw == nil {
		return nil, s.Finish()
	}
	return s, err
}

// runToLast runs a script up to its last statement, which it binds and returns.
func (s *Stmt) runToLast(args *value.Args, before func(*Stmt) error, total *Result) (_ *Stmt, err error) {
	source := argSource{args: args}
	for {
		c, rest := s.c, s.rest
		if before != nil {
			if err := before(s); err != nil {
				_ = s.Finish() // it has not run
				return nil, err
			}
		}
		if s, err = s.renew(); err == nil {
			s, err = s.bind(&source)
		}
		if err != nil || rest == "" {
			return s, err
		}
		if err := s.runAndFinish(total); err != nil {
			return nil, err
		}
		if s, err = c.prepareRest(rest); err != nil {
			return nil, err
		}
	}
}

func (s *Stmt) runAndFinish(total *Result) error {
	result, err := s.run()
	if finishErr := s.Finish(); err == nil {
		err = finishErr
	}
	total.add(result)
	return err
}

// prepareRest caches only the statements of short scripts: the key is all the text that follows.
func (c *Conn) prepareRest(rest string) (*Stmt, error) {
	const shortScriptBytes = 1 << 10
	if len(rest) <= shortScriptBytes {
		return c.Prepare(rest)
	}
	s, err := c.compile(rest)
	if err != nil {
		return nil, err
	}
	return c.checkOut(s), nil
}

// run steps a bound statement to its end.
func (s *Stmt) run() (Result, error) {
	c := s.c
	if s.vacuum {
		defer c.db.tellListener() // rows may get other rowids
		defer c.db.commits.Add(1)
	}
	defer c.count(s)
	s.mayAutocommit()
	switch {
	case s.raw == nil:
		return Result{}, nil
	case c.role == Reader && s.writes:
		return Result{}, ErrWrites
	case c.role == Reader && s.savepoint: // there is nothing to undo, and it would outlast its caller
		return Result{}, nil
	case s.control == "BEGIN" && c.role == Maintainer:
		// SyncSchema reads, and a transaction that has read cannot wait for the write lock.
		return Result{}, c.BeginWrite()
	case s.control == "COMMIT" && c.role == Plain:
		return Result{}, c.commit()
	case c.role == Plain && !s.writes && !s.savepoint && !s.pragma: // mattn's Exec stops at the first row
		_, err := s.Visit(First, func(*value.Columns, []value.Value) (bool, error) { return false, nil })
		return Result{}, err
	case !s.changes:
		if err := s.checkDrop(); err != nil {
			return Result{}, err
		}
		c.writing = s.writes || s.savepoint
		err := s.raw.Run(&s.args)
		c.writing = false
		return Result{}, c.translate(s.SQL, err)
	}
	c.writing = true
	effect, err := s.raw.Change(&s.args, s.lastRowID)
	c.writing = false
	result := Result{RowsAffected: effect.Changes}
	if s.inserts && effect.Changes > 0 {
		result.LastInsertID = effect.InsertID
	}
	return result, c.translate(s.SQL, err)
}

// Setup runs a script of OnConnect, which may do what a shared connection otherwise refuses.
func (c *Conn) Setup(script string, args *value.Args) error {
	role := c.role
	c.role = settingUp
	defer func() {
		c.role, c.user = role, user{}
		c.emptyCache() // what was allowed here must not be found there later
	}()
	_, err := c.Exec(script, args)
	return err
}

// RefuseWrite turns ErrWrites into the error for a caller that has no writer to go to.
func RefuseWrite(err error, query, where string) error {
	if errors.Is(err, ErrWrites) {
		return dberr.New(dberr.ReadOnly, query, "cannot write %s", where)
	}
	return err
}
