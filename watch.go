package litepace

import (
	"context"
	"iter"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/scan"
	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/internal/watch"
)

// Watch yields the rows of a query now, and again whenever a commit has changed them, by this
// process or another. It never yields uncommitted rows, nor the same rows twice in a row.
// A slow loop skips states, and always reaches the latest. Each slice is the loop's own.
//
// Between yields it holds no connection, and equal queries share one run. It ends with the
// context's error, [ErrClosed] or the query's error. A statement that writes gives [ErrReadOnly].
func Watch[T any](ctx context.Context, db *DB, query string, args ...any) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		if err := watchRows(ctx, db, query, args, yield); err != nil {
			yield(nil, err)
		}
	}
}

func watchRows[T any](ctx context.Context, db *DB, query string, args []any, yield func([]T, error) bool) error {
	converted, err := value.Convert(query, args, nil)
	if err != nil {
		return err
	}
	watcher := db.watches.Join(query, &converted)
	defer watcher.Leave()
	for {
		result, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		all, err := scanResult[T](result)
		if err != nil || !yield(all, nil) {
			return err
		}
	}
}

func scanResult[T any](result *watch.Result) ([]T, error) {
	if len(result.Columns.List) == 0 {
		return []T{}, nil
	}
	plan, err := scan.For[T](result.Columns)
	if err != nil {
		return nil, err
	}
	kept := keptRows[T]{plan: plan, rows: result.Rows}
	err = kept.scan()
	return kept.all, err
}

// runWatched is one run of a live query, for all of its watchers.
func (db *DB) runWatched(ctx context.Context, query string, args *value.Args) (*watch.Result, error) {
	result := new(watch.Result)
	span := db.startSpan(nil, "Watch", query)
	err := conn.RefuseWrite(db.readWatched(ctx, query, args, result), query, "in a live query")
	span.end(ctx, int64(result.Rows.Rows), err)
	return result, err
}

func (db *DB) readWatched(ctx context.Context, query string, args *value.Args, result *watch.Result) (err error) {
	r, err := db.readers.Acquire(ctx)
	if err != nil {
		return err
	}
	defer r.Release()
	s, err := r.Conn().Query(query, args)
	if err != nil {
		return err
	}
	result.Sources = s.Sources()
	_, err = s.Visit(conn.All, result.Add)
	return rows.Finish(s, err)
}
