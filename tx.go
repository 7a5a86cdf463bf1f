package litepace

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/readers"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/internal/writer"
)

// Tx is the transaction of a [DB.Write] or [DB.Read] callback.
// Once that has returned, its calls return [sql.ErrTxDone].
// It is safe for concurrent use: its calls run one at a time.
type Tx struct {
	db      *DB
	holder  rows.Holder     // the lease, or a level of the session
	session *writer.Session // for a write
	lease   *readers.Lease  // for a read
	done    atomic.Bool
	span    *span
}

const readOnlyTransaction = "inside a read-only transaction"

var errUnfinished = errors.New("litepace: the callback panicked")

func (db *DB) newTx(call caller.Call) *Tx {
	tx := &Tx{db: db, span: db.startSpan(nil, call.Name(), "")}
	if tx.span != nil {
		tx.span.event.Transaction = db.transactions.Add(1)
	}
	return tx
}

func (tx *Tx) run(ctx context.Context, fn func(context.Context, *Tx) error) (err error) {
	err = errUnfinished
	defer func() { err = tx.end(ctx, err) }()
	return fn(ctx, tx)
}

// end keeps the transaction's work unless err is set, and returns its result.
func (tx *Tx) end(ctx context.Context, err error) error {
	tx.done.Store(true)
	if tx.session != nil {
		err = tx.session.End(err)
	} else {
		tx.lease.Release()
	}
	tx.span.end(ctx, 0, err)
	return err
}

// use runs fn with the transaction's connection.
func (tx *Tx) use(ctx context.Context, fn func(*conn.Conn) error) (err error) {
	if tx.done.Load() {
		return sql.ErrTxDone
	}
	c, err := tx.holder.Lock(ctx)
	if err != nil {
		return err
	}
	defer func() { err = tx.holder.Unlock(err) }()
	return fn(c)
}

// streamHolder is what an open query of the transaction goes on with.
func (tx *Tx) streamHolder() rows.Holder {
	if tx.session != nil {
		return tx.session
	}
	return tx.lease
}

// Exec runs one statement, or several that succeed or fail together, unless they share a savepoint
// with other calls. After an error the transaction goes on, unless SQLite has rolled it back.
func (tx *Tx) Exec(ctx context.Context, query string, args ...any) (Result, error) {
	var room [fewArgs]value.Value
	converted, err := value.Convert(query, args, room[:])
	if err != nil {
		return Result{}, err
	}
	result, err := tx.exec(ctx, query, &converted)
	return Result(result), err
}

func (tx *Tx) exec(ctx context.Context, query string, args *value.Args) (result conn.Result, err error) {
	span := tx.db.startSpan(tx, "Exec", query)
	err = tx.use(ctx, func(c *conn.Conn) error {
		s, err := c.Prepare(query)
		switch {
		case err != nil:
			return err
		case tx.session == nil:
			_, err = s.Exec(args)
			return conn.RefuseWrite(err, query, readOnlyTransaction)
		case s.FitsInSavepoint():
			return rows.Finish(s, tx.session.Nest(func(*writer.Level) (err error) {
				result, err = s.Exec(args)
				return err
			}))
		default:
			result, err = s.Exec(args)
			return err
		}
	})
	if err != nil {
		result = conn.Result{}
	}
	span.end(ctx, result.RowsAffected, err)
	return result, err
}

// Write runs fn inside a savepoint: if fn fails or panics, its work alone is rolled back.
// That work is every call made with fn's Tx, with its context, or on its goroutine.
// Other calls on the transaction wait for fn, and return [ErrBusy] after the busy timeout.
func (tx *Tx) Write(ctx context.Context, fn func(ctx context.Context, tx *Tx) error) error {
	if tx.session == nil && !tx.done.Load() {
		return dberr.New(dberr.ReadOnly, "", "cannot write "+readOnlyTransaction)
	}
	return tx.use(ctx, func(*conn.Conn) error {
		return tx.session.Nest(func(level *writer.Level) error {
			return level.Callback(func() error {
				if err := fn(level.Mark(ctx), &Tx{db: tx.db, holder: level, session: tx.session, span: tx.span}); err != nil {
					return err
				}
				return ctx.Err()
			})
		})
	})
}
