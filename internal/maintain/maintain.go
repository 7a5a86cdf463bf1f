// Package maintain runs migrations on a connection of their own, which is then closed,
// so that no setting of theirs can last.
//
// All of the handle's sql.Conns share that connection, one statement at a time, and a
// query's rows are buffered: so a tool that pins one and also uses the pool cannot hang.
// A literal BEGIN covers whatever follows. A transaction of BeginTx is its owner's:
// others may read meanwhile, but wait to write, or its rollback would undo their work.
package maintain

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/sqldriver"
	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/internal/writer"
)

// Run calls fn while all other writers of this process are kept out. Once ctx ends or
// the database closes, they are let in again, even if fn has not returned.
func Run(ctx context.Context, db *conn.Database, w *writer.Writer, fn func(context.Context, *sql.DB) error) (err error) {
	ctx, exclusion, err := w.Exclude(ctx, caller.Callback("Maintain", fn))
	if err != nil {
		return err
	}
	m := &maintenance{Exclusion: exclusion, db: db, turn: make(chan struct{}, 1)}
	std := sqldriver.Open(pool{m}, db.Path)
	end := sync.OnceValue(m.close)
	defer func() {
		defer sqldriver.Retire(std)
		if closeErr := end(); err == nil {
			err = closeErr
		}
	}()
	if m.conn, err = db.Open(ctx, conn.Maintainer, new(conn.Activity)); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = end() })() // the deferred call reports it
	return fn(ctx, std)
}

type maintenance struct {
	writer.Exclusion
	db   *conn.Database
	turn chan struct{} // full during a transaction of BeginTx, and during a write outside one

	mu        sync.Mutex
	conn      *conn.Conn // nil once closed
	statement context.Context
	leave     func() // the gate, if it has been entered
	unchecked bool   // the open transaction has written
	keys      keyCheck
}

// Err makes m its statements' [conn.Interrupter].
func (m *maintenance) Err() error {
	if err := m.Stop.Err(); err != nil {
		return err
	}
	return m.statement.Err()
}

func (m *maintenance) use(ctx context.Context, fn func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.statement = ctx
	if err := m.Err(); err != nil {
		return err
	}
	if m.conn == nil {
		return dberr.ErrClosed
	}
	m.conn.Watch(m)
	defer m.conn.PublishCommits()
	defer m.leaveGate()
	return fn()
}

// enterGate comes before a transaction, so that checkpoints keep up with a migration's commits.
func (m *maintenance) enterGate() error {
	m.leaveGate()
	if err := m.Gate.Enter(m.statement); err != nil {
		return err
	}
	m.keys.started = false
	m.leave = func() { m.Gate.Leave(m.conn.WALBytes()) }
	return nil
}

// leaveGate does nothing while a transaction is open.
func (m *maintenance) leaveGate() {
	if m.leave != nil && !m.conn.InTransaction() {
		m.leave()
		m.leave = nil
	}
}

func (m *maintenance) close() (err error) {
	defer m.Release()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		return nil
	}
	if m.conn.InTransaction() && m.unchecked {
		err = cmp.Or[error](m.Stop.Err(), dberr.New(dberr.Abort, "", "the callback of Maintain left a transaction open, which was rolled back"))
	}
	m.conn.Watch(nil)
	m.conn.Rollback()
	m.leaveGate()
	err = errors.Join(err, m.conn.CheckLayout(), m.conn.Close())
	m.conn = nil
	return err
}

func (m *maintenance) takeTurn(ctx context.Context) error {
	timeout := time.NewTimer(m.db.BusyTimeout)
	defer timeout.Stop()
	select {
	case m.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-timeout.C:
		return dberr.New(dberr.Busy, "", "waited %v for another transaction of the same Maintain; write through its sql.Tx", m.db.BusyTimeout)
	}
}

func (m *maintenance) endTurn() { <-m.turn }

// pool is the handle outside a transaction of BeginTx.
type pool struct{ *maintenance }

func (m *maintenance) Check(ctx context.Context, query string) error {
	return m.use(ctx, func() error { return m.conn.Check(query) })
}

func (p pool) Exec(ctx context.Context, query string, args *value.Args) (result conn.Result, err error) {
	err = p.inTurn(ctx, func() (err error) {
		result, err = p.exec(query, args)
		return err
	})
	return result, err
}

func (p pool) Query(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error {
	err := p.use(ctx, func() error {
		s, err := p.conn.Query(query, args)
		switch {
		case err != nil:
			return err
		case s.Writes() || s.Control() != "" || s.Savepoint():
			return rows.Finish(s, conn.ErrWrites)
		default:
			return stream.ReadAll(s)
		}
	})
	if !errors.Is(err, conn.ErrWrites) {
		return err
	}
	return p.inTurn(ctx, func() error { return p.query(query, args, stream) })
}

func (p pool) inTurn(ctx context.Context, fn func() error) error {
	if err := p.takeTurn(ctx); err != nil {
		return err
	}
	defer p.endTurn()
	return p.use(ctx, fn)
}

func (p pool) Begin(ctx context.Context, readOnly bool) (sqldriver.Tx, error) {
	if err := p.takeTurn(ctx); err != nil {
		return nil, err
	}
	if err := p.use(ctx, p.begin); err != nil {
		p.endTurn()
		return nil, err
	}
	return &transaction{maintenance: p.maintenance, ctx: ctx, readOnly: readOnly}, nil
}

// transaction is one of BeginTx.
type transaction struct {
	*maintenance
	ctx      context.Context
	readOnly bool
	dropped  error // the failure with which SQLite rolled it back
}

func (t *transaction) run(ctx context.Context, fn func() error) error {
	return t.use(ctx, func() error {
		if t.dropped != nil {
			return dberr.Aborted(t.dropped)
		}
		err := fn()
		if err != nil && !t.conn.InTransaction() {
			t.dropped = err
		}
		return err
	})
}

func (t *transaction) Exec(ctx context.Context, query string, args *value.Args) (result conn.Result, err error) {
	err = t.run(ctx, func() (err error) {
		result, err = t.exec(query, args)
		return err
	})
	return result, err
}

func (t *transaction) Query(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error {
	return t.run(ctx, func() error { return t.query(query, args, stream) })
}

func (t *transaction) Commit() error {
	defer t.Rollback() //nolint:errcheck // it has none
	return t.run(t.ctx, func() error {
		switch {
		case !t.conn.InTransaction():
			return dberr.New(dberr.Misuse, "", "a literal COMMIT or ROLLBACK has ended the transaction already")
		case t.readOnly && t.unchecked:
			return dberr.New(dberr.ReadOnly, "", "cannot write inside a read-only transaction")
		default:
			return t.commit()
		}
	})
}

func (t *transaction) Rollback() error {
	defer t.endTurn()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn != nil {
		t.conn.Rollback()
		t.leaveGate()
	}
	return nil
}
