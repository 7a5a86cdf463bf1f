package litepace

import (
	"context"
	"errors"
	"math"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/readers"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/internal/writer"
)

// Every query is first prepared on a reader, where SQLite says whether it writes.
// If so, it goes to the writer.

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
		count, err = tx.visit(ctx, query, &converted, rest, want, visit)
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
	if db.writer == nil {
		return 0, conn.RefuseWrite(refusal, query, readOnlyDatabase)
	}
	if errors.Is(refusal, conn.ErrWritesAlone) {
		return db.visitAlone(ctx, query, args, visit)
	}
	session, err := db.writer.Begin(ctx, caller.Method(method), false)
	if err != nil {
		return 0, err
	}
	tx := Tx{db: db, holder: session.Root(), session: session}
	err = errUnfinished
	defer func() { err = session.End(err) }()
	err = rest.after(tx.use(ctx, func(c *conn.Conn) error {
		s, err := c.Query(query, args)
		if err == nil {
			count, err = drain(s, want, visit)
		}
		return err
	}))
	return count, err
}

func (db *DB) visitAlone(ctx context.Context, query string, args *value.Args, visit conn.Visitor) (int64, error) {
	stream := new(rows.Stream)
	_, err := db.writer.Exec(ctx, query, args, stream)
	for more := true; more && err == nil; {
		var found bool
		found, err = stream.Next(context.WithoutCancel(ctx), func(row []value.Value) (err error) {
			more, err = visit(stream.Columns, row)
			return err
		})
		if !found {
			more, err = visit(stream.Columns, nil)
		}
	}
	return stream.Count, err
}

func (tx *Tx) visit(ctx context.Context, query string, args *value.Args, rest *later, want conn.Want, visit conn.Visitor) (count int64, err error) {
	err = tx.use(ctx, func(c *conn.Conn) error {
		s, err := c.Query(query, args)
		if err != nil {
			return conn.RefuseWrite(err, query, readOnlyTransaction)
		}
		if !s.Writes() {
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

// A stream reads ahead, since a result that ends there needs no connection of its own.
// It reads much further when connections are scarce, so that nested loops do not wait for each other.
const (
	readAheadBytes     = 64 << 10
	longReadAheadBytes = 4 << 20
)

// openStream starts a query whose rows the caller takes at its own pace, reading up to
// ahead rows now. It returns [conn.ErrWrites], having done nothing, if the statement writes.
func (db *DB) openStream(ctx context.Context, tx *Tx, stream *rows.Stream, call caller.Call, ahead int, query string, args *value.Args) error {
	if tx != nil {
		return tx.openStream(ctx, stream, nil, ahead, query, args)
	}
	if opened, err := db.streamFromReader(ctx, stream, call, ahead, query, args); opened || err != nil {
		return err
	}
	// Nothing was handed out yet, so the query can start again once a lease is free.
	*stream = rows.Stream{}
	lease, err := db.readers.Lease(ctx, call, db.insideRead(ctx))
	if err != nil {
		return err
	}
	own := Tx{db: db, holder: lease, lease: lease}
	return own.openStream(ctx, stream, lease.Release, ahead, query, args)
}

func (db *DB) streamFromReader(ctx context.Context, stream *rows.Stream, call caller.Call, ahead int, query string, args *value.Args) (opened bool, err error) {
	r, err := db.readers.Acquire(ctx)
	if err != nil {
		return false, err
	}
	var lease *readers.Lease
	defer func() {
		if lease == nil {
			r.Release()
		}
	}()
	s, err := r.Conn().Query(query, args)
	if err != nil {
		return false, err
	}
	if left, err := stream.ReadAhead(s, ahead, readAheadBytes); !left {
		return true, err
	}
	if lease = r.TryDetach(call); lease != nil {
		stream.Continue(s, lease, lease.Release)
		return true, nil
	}
	left, err := stream.ReadAhead(s, math.MaxInt, longReadAheadBytes)
	return !left, err
}

// openStream calls release, if that is not nil, once the stream no longer needs the transaction.
func (tx *Tx) openStream(ctx context.Context, stream *rows.Stream, release func(), ahead int, query string, args *value.Args) error {
	left := false
	err := tx.use(ctx, func(c *conn.Conn) error {
		s, err := c.Query(query, args)
		if err != nil {
			return err
		}
		if s.Writes() {
			return rows.Finish(s, conn.ErrWrites)
		}
		if left, err = stream.ReadAhead(s, ahead, readAheadBytes); left {
			stream.Continue(s, tx.streamHolder(), release)
		}
		return err
	})
	if !left && release != nil {
		release()
	}
	return err
}
