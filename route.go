package litepace

import (
	"context"
	"errors"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/internal/writer"
)

// A query whose rows are all taken at once runs in one of three places: in its Tx, on a
// reader, or in a transaction of its own if SQLite says on the reader that it writes.
// For rows that the caller takes one by one, see stream.go.

// later is what is left to do for a query once its connection is free: the user's
// Scanners run there, since they may use the database too. It is nil if nothing is left.
type later func() error

// after runs l, once, if the query has ended without an error.
func (l *later) after(err error) error {
	run := *l
	if *l = nil; err != nil || run == nil {
		return err
	}
	return run()
}

// visitRows runs a query to its end without letting go of the connection, and then what visit
// has left in rest. An error from either rolls back a statement that writes.
func visitRows(ctx context.Context, q Querier, method, query string, args []any, rest *later, want conn.Want, visit conn.Visitor) error {
	var room [fewArgs]value.Value
	converted, err := value.Convert(query, args, room[:])
	if err != nil {
		return err
	}
	var count int64
	db, tx := q.target()
	span := db.startSpan(tx, method, query)
	if tx != nil {
		count, err = tx.visit(ctx, query, &converted, rest, want, visit, true)
	} else if count, err = db.visitOnReader(ctx, query, &converted, want, visit); err != nil && errors.Is(err, conn.ErrWrites) {
		count, err = db.visitOnWriter(ctx, err, method, query, &converted, rest, want, visit)
	}
	err = rest.after(err)
	span.end(ctx, count, err)
	return err
}

func (db *DB) visitOnReader(ctx context.Context, query string, args *value.Args, want conn.Want, visit conn.Visitor) (int64, error) {
	r, err := db.readers.Acquire(ctx)
	if err != nil {
		return 0, err
	}
	defer r.Release()
	s, err := r.Conn().Query(query, args)
	if err != nil {
		return 0, err
	}
	return drain(s, want, visit)
}

// visitOnWriter reads the rows before the commit, so that a row which does not fit leaves nothing written.
func (db *DB) visitOnWriter(ctx context.Context, refusal error, method, query string, args *value.Args, rest *later, want conn.Want, visit conn.Visitor) (count int64, err error) {
	if db.writer == nil || errors.Is(refusal, conn.ErrWritesAlone) { // such as VACUUM, which nothing could undo
		stream := new(rows.Stream)
		if err := db.streamFromWriter(ctx, stream, query, args); err != nil {
			return 0, err
		}
		return stream.Replay(visit)
	}
	session, err := db.writer.Begin(ctx, caller.Method(method), false)
	if err != nil {
		return 0, err
	}
	tx := Tx{db: db, holder: session.Root(), session: session}
	err = errUnfinished
	defer func() { err = session.End(err) }()
	count, failure := tx.visit(ctx, query, args, rest, want, visit, false)
	return count, rest.after(failure) // err stays set while that may panic
}

// visit gives a write a savepoint if the transaction goes on, so that a row which does not fit undoes it.
func (tx *Tx) visit(ctx context.Context, query string, args *value.Args, rest *later, want conn.Want, visit conn.Visitor, goesOn bool) (count int64, err error) {
	err = tx.use(ctx, func(c *conn.Conn) error {
		s, err := c.Query(query, args)
		if err != nil {
			return conn.RefuseWrite(err, query, readOnlyTransaction)
		}
		if !s.Writes() || !goesOn {
			count, err = drain(s, want, visit)
			return err
		}
		return tx.session.Nest(func(level *writer.Level) (err error) {
			if count, err = drain(s, want, visit); err != nil || *rest == nil {
				return err
			}
			return level.Callback(func() error { return rest.after(nil) })
		})
	})
	return count, err
}

func drain(s *conn.Stmt, want conn.Want, visit conn.Visitor) (count int64, err error) {
	defer func() { err = rows.Finish(s, err) }()
	return s.Visit(want, visit)
}
