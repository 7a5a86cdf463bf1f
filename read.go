package litepace

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"slices"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/scan"
	"github.com/litepace/litepace/internal/value"
)

// Querier is a *[DB] or a *[Tx].
type Querier interface {
	Exec(ctx context.Context, query string, args ...any) (Result, error)
	Write(ctx context.Context, fn func(ctx context.Context, tx *Tx) error) error

	target() (*DB, *Tx) // the Tx is nil outside a transaction
}

func (db *DB) target() (*DB, *Tx) { return db, nil }
func (tx *Tx) target() (*DB, *Tx) { return tx.db, tx }

// Get returns the first row of a query, or [sql.ErrNoRows].
// A statement that writes, such as INSERT … RETURNING, is committed before Get returns its row.
func Get[T any](ctx context.Context, q Querier, query string, args ...any) (T, error) {
	var first T
	var rest later
	err := visitRows(ctx, q, "Get", query, args, &rest, conn.First, func(columns *value.Columns, row []value.Value) (bool, error) {
		if len(columns.List) == 0 {
			return false, sql.ErrNoRows
		}
		plan, err := scan.For[T](columns)
		if err != nil {
			return false, err
		}
		if row == nil {
			return false, sql.ErrNoRows
		}
		if plan.CallsScanner {
			kept, dest := value.AppendClone(nil, row), &first
			rest = func() error { return scan.Into(plan, kept, dest) }
			return false, nil
		}
		return false, scan.Into(plan, row, &first)
	})
	if err != nil {
		var zero T
		return zero, err
	}
	return first, nil
}

// Select returns all rows of a query. Without rows the slice is empty, not nil.
func Select[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return selectRows[T](ctx, q, "Select", query, args)
}

func selectRows[T any](ctx context.Context, q Querier, method, query string, args []any) ([]T, error) {
	// A result that passes few rows is likely as long as last time, but a wrong guess must stay cheap.
	const few, longestGuess = 16, 4096
	all := []T{}
	var plan *scan.Plan
	var texts *scan.Texts
	var kept *keptRows[T]
	var rest later
	err := visitRows(ctx, q, method, query, args, &rest, conn.All, func(columns *value.Columns, row []value.Value) (more bool, err error) {
		if plan == nil && len(columns.List) > 0 {
			if plan, err = scan.For[T](columns); err != nil {
				return false, err
			}
		}
		if row == nil {
			return false, nil
		}
		if plan.CallsScanner {
			if kept == nil {
				kept = &keptRows[T]{plan: plan}
				rest = kept.scan
			}
			kept.rows.Add(row)
			return true, nil
		}
		if len(all) == few {
			all = slices.Grow(all, max(int(plan.LastCount.Load())-few, 0))
			texts = new(scan.Texts)
		}
		var zero T
		all = append(all, zero)
		return true, scan.IntoShared(plan, row, &all[len(all)-1], texts)
	})
	if err != nil {
		return nil, err
	}
	if kept != nil {
		return kept.all, nil
	}
	if len(all) >= few {
		plan.LastCount.Store(int64(min(len(all), longestGuess)))
	}
	return all, nil
}

// keptRows are scanned once their connection is free.
type keptRows[T any] struct {
	plan *scan.Plan
	rows value.Buffer
	all  []T
}

func (k *keptRows[T]) scan() error {
	k.all = make([]T, k.rows.Rows)
	for i := range k.all {
		if err := scan.Into(k.plan, k.rows.Next(), &k.all[i]); err != nil {
			return err
		}
	}
	return nil
}

// Each streams the rows of a query from one snapshot. After an error it yields no more.
// The loop may run other queries and writes. A statement that writes is
// run to its end and committed before its first row is yielded.
func Each[T any](ctx context.Context, q Querier, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		err := streamRows(ctx, q, query, args, yield)
		if !errors.Is(err, conn.ErrWrites) {
			if err != nil {
				yield(zero, err)
			}
			return
		}
		all, err := selectRows[T](ctx, q, "Each", query, args)
		if err != nil {
			yield(zero, err)
		}
		for _, row := range all {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// streamRows returns [conn.ErrWrites], having done nothing, if the statement writes.
func streamRows[T any](ctx context.Context, q Querier, query string, args []any, yield func(T, error) bool) (err error) {
	converted, err := value.Convert(query, args, nil)
	if err != nil {
		return err
	}
	db, tx := q.target()
	span := db.startSpan(tx, "Each", query)
	var stream rows.Stream
	if err = eachStreamer.open(ctx, db, tx, &stream, query, &converted); errors.Is(err, conn.ErrWrites) {
		return err
	}
	defer func() {
		stream.Close()
		span.end(ctx, stream.Count, err)
	}()
	if err != nil {
		return err
	}
	plan, err := scan.For[T](stream.Columns)
	if err != nil {
		return err
	}
	var current, zero T
	var kept []value.Value
	decode := func(row []value.Value) error {
		if plan.CallsScanner {
			kept = value.AppendClone(kept[:0], row)
			return nil
		}
		return scan.Into(plan, row, &current)
	}
	for {
		current = zero
		found, err := stream.Next(ctx, decode)
		if err == nil && found && plan.CallsScanner {
			err = scan.Into(plan, kept, &current)
		}
		if err != nil || !found || !yield(current, nil) {
			return err
		}
	}
}

// Read runs fn on one snapshot of the database, which holds every commit made before.
// Writes go on meanwhile, but the WAL cannot start over until fn returns.
func (db *DB) Read(ctx context.Context, fn func(ctx context.Context, tx *Tx) error) error {
	tx, err := db.beginRead(ctx, caller.Callback("Read", fn))
	if err != nil {
		return err
	}
	return tx.run(context.WithValue(ctx, db.readers, tx), fn)
}

func (db *DB) beginRead(ctx context.Context, call caller.Call) (*Tx, error) {
	tx := db.newTx(call)
	lease, err := db.readers.Lease(ctx, call, db.insideRead(ctx))
	if err != nil {
		tx.span.end(ctx, 0, err)
		return nil, err
	}
	tx.holder, tx.lease = lease, lease
	return tx, nil
}

func (db *DB) insideRead(ctx context.Context) bool { return ctx.Value(db.readers) != nil }
