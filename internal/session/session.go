package session

import (
	"context"
	"errors"
	"strings"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/sqldriver"
	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/internal/value"
)

// Session is a [sqldriver.Backend], and the transaction that is open on it. It has one user at a time.
type Session struct {
	pool     *Pool
	begin    string // the statement that starts a transaction
	counters value.Counters

	own     *conn.Conn // nil unless one is borrowed
	streams int        // that are open on it
	owed    bool       // a deferred BEGIN waits for the first statement, which shows whether to queue for the writer
	turn    turn
}

// New returns a session whose transactions start with begin. [Session.Close] must follow.
func (p *Pool) New(begin string) *Session {
	_ = p.count(1) // nothing is closed
	return &Session{pool: p, begin: begin}
}

// Usable reports false once a connection with state has been lost.
func (s *Session) Usable() bool { return s.own == nil || !s.own.Broken() }

// Close rolls back what is open.
func (s *Session) Close() (err error) {
	if s.owed = false; s.own != nil {
		s.own.FinishAll()
		s.own.Rollback()
		s.turn.rolledBack = true
		s.streams = 0
		s.settle()
		err, s.own = s.own.Close(), nil
	}
	return errors.Join(err, s.pool.count(-1))
}

// shares reports whether to try query on the shared connections, which have the last word.
func (s *Session) shares(query string, reads bool) bool {
	if s.own != nil || s.owed {
		return false
	}
	switch p, verb := s.pool, sqltext.First(query); {
	case reads && (verb.Is("select") || verb.Is("values")):
		return p.sharing >= ShareReads && p.host.busy()
	case reads && verb.Is("with") || changesRows(verb):
		return p.sharing == ShareAll && p.host.Writer != nil && p.host.busy()
	default:
		return false
	}
}

func changesRows(verb sqltext.Token) bool {
	return verb.Is("insert") || verb.Is("update") || verb.Is("delete") || verb.Is("replace")
}

// isOurs reports whether a failure is due to sharing, and left nothing written.
func isOurs(err error) bool {
	code := dberr.CodeOf(err) & 0xff
	return errors.Is(err, conn.ErrNeedsPlain) || errors.Is(err, dberr.ErrAborted) ||
		code == dberr.Misuse || code == dberr.CantOpen || code == dberr.ReadOnly
}

// Exec returns the connection's counters after the last statement, whichever that was.
func (s *Session) Exec(ctx context.Context, query string, args *value.Args) (conn.Result, error) {
	args.Session = &s.counters
	shared, before := s.shares(query, false), s.counters
	var err error
	if shared {
		_, err = s.pool.host.Writer.Exec(ctx, query, args, nil)
	}
	if !shared || err != nil && isOurs(err) {
		s.counters = before
		err = s.execPlain(ctx, query, args)
	}
	return conn.Result{RowsAffected: s.counters.Changes, LastInsertID: s.counters.LastInsertID}, err
}

func (s *Session) execPlain(ctx context.Context, query string, args *value.Args) error {
	return s.onPlain(ctx, query, func(first *conn.Stmt, before func(*conn.Stmt) error) error {
		_, err := first.ExecEach(args, before)
		return err
	})
}

// Query gives the rows of the last statement.
func (s *Session) Query(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error {
	args.Session = &s.counters
	if before := s.counters; s.shares(query, true) {
		err := s.pool.host.Query(ctx, query, args, stream)
		// A read that has found all readers taken would not have waited on a connection of its own.
		if again := err != nil && (isOurs(err) || errors.Is(err, dberr.ErrBusy) && !changesRows(sqltext.First(query))); !again {
			return postpone(ctx, stream, err)
		}
		s.counters, *stream = before, rows.Stream{}
	}
	return postpone(ctx, stream, s.onPlain(ctx, query, func(first *conn.Stmt, before func(*conn.Stmt) error) error {
		last, err := first.QueryLast(args, before)
		switch {
		case last == nil:
			stream.Columns = new(value.Columns)
			return err
		case last.Writes():
			return stream.ReadAll(last)
		}
		// No further than one row: the caller may change the next before it asks for that.
		left, err := stream.ReadAhead(last, 1, rows.AheadBytes)
		if left {
			s.streams++
			stream.Continue(last, s, s.endStream)
		}
		return err
	}))
}

// postpone hides that we read ahead: whoever wants only the first row is not failed by the second.
func postpone(ctx context.Context, stream *rows.Stream, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return stream.Postpone(err)
}

// Lock makes the session a [rows.Holder].
func (s *Session) Lock(ctx context.Context) (*conn.Conn, error) {
	if s.streams == 0 {
		return nil, dberr.ErrClosed
	}
	s.own.Watch(ctx)
	return s.own, nil
}

// Unlock follows Lock.
func (s *Session) Unlock(outcome error) error {
	s.settle()
	return outcome
}

func (s *Session) endStream() {
	s.streams = max(s.streams-1, 0)
	s.settle()
}

// Check compiles the first statement of query.
func (s *Session) Check(ctx context.Context, query string) error {
	_, _, err := s.Describe(ctx, query)
	return err
}

// Describe is [conn.Conn.Describe].
func (s *Session) Describe(ctx context.Context, query string) (text string, inputs int, err error) {
	defer s.settle()
	if err := s.connect(ctx, query); err != nil {
		return "", 0, err
	}
	return s.own.Describe(untilNUL(query))
}

func (s *Session) prepare(ctx context.Context, query string) (*conn.Stmt, error) {
	if err := s.connect(ctx, query); err != nil {
		return nil, err
	}
	return s.own.Prepare(untilNUL(query))
}

func (s *Session) connect(ctx context.Context, query string) (err error) {
	if err = ctx.Err(); err == nil && s.own == nil {
		s.own, err = s.pool.borrow(ctx)
	}
	if err != nil {
		return err
	}
	if s.own.Watch(ctx); s.owed && sqltext.First(query).Is("pragma") { // which acts as it is compiled
		return s.payBegin()
	}
	return nil
}

func (s *Session) payBegin() error {
	err := s.own.BeginRead()
	s.owed = err != nil
	return err
}

// untilNUL ends a query where C's text would.
func untilNUL(query string) string {
	query, _, _ = strings.Cut(query, "\x00")
	return query
}

// onPlain calls run with the first statement of query, and what must come before each one.
func (s *Session) onPlain(ctx context.Context, query string, run func(first *conn.Stmt, before func(*conn.Stmt) error) error) (err error) {
	defer s.settle()
	first, err := s.prepare(ctx, query)
	if err == nil && first.WritesMain() && s.spare() {
		// Those who queue hold no connection, and each then gets the one whose cache has the last commit.
		_ = first.Finish() // it has not run
		s.settle()
		if err = s.takeTurn(ctx, s.pool.profile.BusyTimeout); err == nil {
			first, err = s.prepare(ctx, query)
		}
	}
	if err == nil && s.owed {
		if err = s.payBegin(); err != nil {
			_ = first.Finish() // it has not run
		}
	}
	if err != nil {
		return err
	}
	err = run(first, func(stmt *conn.Stmt) error { return s.before(ctx, stmt) })
	s.turn.rolledBack = s.turn.rolledBack || err != nil && !s.own.InTransaction()
	if errors.Is(err, dberr.ErrBusy) && !s.turn.wrote {
		s.endTurn() // SQLite has not given us the lock
	}
	s.turn.wrote = s.turn.held
	return err
}

// spare reports whether any other connection would do in place of the borrowed one.
func (s *Session) spare() bool {
	return s.streams == 0 && !s.own.InTransaction() && !s.own.Broken() && !s.own.HasState()
}

// settle gives up whatever is no longer needed.
func (s *Session) settle() {
	if s.own != nil {
		if s.own.Watch(nil); s.own.InTransaction() {
			return
		}
		if s.leaveGate(); s.spare() {
			s.pool.takeBack(s.own) // before the next writer looks for one
			s.own = nil
		}
	}
	s.endTurn()
}

// Begin starts a transaction. Like mattn's, it may write whatever its options say.
func (s *Session) Begin(ctx context.Context, _ bool) (sqldriver.Tx, error) {
	if s.owed = s.own == nil && s.begin == "BEGIN"; s.owed {
		return s, nil
	}
	return s, s.control(ctx, s.begin)
}

// Commit ends the transaction, also after an error.
func (s *Session) Commit() error {
	err := s.end("COMMIT")
	if err != nil && s.own != nil && s.own.InTransaction() {
		_ = s.Rollback() // err says more
	}
	return err
}

// Rollback ends the transaction.
func (s *Session) Rollback() error { return s.end("ROLLBACK") }

func (s *Session) end(statement string) error {
	if s.owed {
		s.owed = false
		return nil
	}
	return s.control(context.Background(), statement)
}

func (s *Session) control(ctx context.Context, statement string) error {
	return s.execPlain(ctx, statement, &value.Args{Session: &s.counters})
}
