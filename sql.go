package litepace

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/maintain"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/sqldriver"
	"github.com/litepace/litepace/internal/value"
)

// SQL returns the database as one *[sql.DB], for GORM, sqlx, sqlc and the like. Its calls are
// routed, grouped and checked as the DB's own are. Leave its pool settings alone: its
// connections cost nothing, and a [sql.Conn] pins nothing. [DB.Close] closes it.
//
// Columns declared DATE, DATETIME or TIMESTAMP scan as [time.Time]. A literal BEGIN, COMMIT
// or ATTACH, or a PRAGMA that changes a setting, belongs in [DB.Maintain] or [Options.OnConnect].
//
// A Query that writes, such as INSERT … RETURNING, commits before it returns. If its context has ended
// by then, the error is [ErrCommitUnknown]. If that ends later, while the rows are being read,
// database/sql reports the context's error although the write is committed. [Get] has no such gap.
func (db *DB) SQL() *sql.DB { return db.std }

// Maintain runs migrations. Fn has the writer to itself, through a handle that is closed when
// it returns. Foreign keys are off, so that a table can be rebuilt without losing its children,
// and a transaction that would leave a new violation of one is refused at its commit. Any
// statement may run, but the settings that it changes do not last. Reads go on meanwhile.
//
// What fn has committed stays, whatever it returns. A transaction that it leaves open is rolled back.
func (db *DB) Maintain(ctx context.Context, fn func(ctx context.Context, std *sql.DB) error) error {
	if db.writer == nil {
		return dberr.New(dberr.ReadOnly, "", "cannot write "+readOnlyDatabase)
	}
	span := db.startSpan(nil, "Maintain", "")
	err := maintain.Run(ctx, db.file, db.writer, fn)
	span.end(ctx, 0, err)
	return err
}

// sqlBackend is the DB as database/sql sees it.
type sqlBackend struct{ db *DB }

func (b sqlBackend) Check(ctx context.Context, query string) error {
	r, err := b.db.readers.Acquire(ctx)
	if err != nil {
		return err
	}
	defer r.Release()
	return r.Conn().Check(query)
}

func (b sqlBackend) Exec(ctx context.Context, query string, args *value.Args) (conn.Result, error) {
	return b.db.exec(ctx, query, args)
}

func (b sqlBackend) Query(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error {
	span := b.db.startSpan(nil, "Query", query)
	return span.endWith(ctx, stream, b.db.query(ctx, query, args, stream))
}

func (db *DB) query(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error {
	err := sqlStreamer.open(ctx, db, nil, stream, query, args)
	if errors.Is(err, conn.ErrWrites) {
		// Given rows and an ended context, database/sql would report that as if nothing was written.
		if err = db.streamFromWriter(ctx, stream, query, args); err == nil && ctx.Err() != nil {
			err = dberr.CommitFailed(fmt.Errorf("the context ended before its rows could be read: %w", ctx.Err()))
		}
	}
	return err
}

func (b sqlBackend) Begin(ctx context.Context, readOnly bool) (sqldriver.Tx, error) {
	var tx *Tx
	var err error
	// An ORM begins transactions without knowing that the database is read-only.
	if call := caller.Method("BeginTx"); readOnly || b.db.writer == nil {
		tx, err = b.db.beginRead(ctx, call)
	} else {
		tx, err = b.db.beginWrite(ctx, call, false)
	}
	return sqlTx{tx, ctx}, err
}

// sqlTx is a Tx as database/sql sees it.
type sqlTx struct {
	tx  *Tx
	ctx context.Context
}

var errRolledBack = errors.New("litepace: rolled back by its caller")

func (t sqlTx) Commit() error { return t.tx.end(t.ctx, nil) }

func (t sqlTx) Rollback() error {
	// Whatever the error, nothing was written. But this one says that what was read may never have been committed.
	if err := t.tx.end(t.ctx, errRolledBack); errors.Is(err, ErrAborted) {
		return err
	}
	return nil
}

func (t sqlTx) Check(ctx context.Context, query string) error {
	return t.tx.use(ctx, func(c *conn.Conn) error { return c.Check(query) })
}

func (t sqlTx) Exec(ctx context.Context, query string, args *value.Args) (conn.Result, error) {
	return t.tx.exec(ctx, query, args)
}

func (t sqlTx) Query(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error {
	span := t.tx.db.startSpan(t.tx, "Query", query)
	err := sqlStreamer.open(ctx, t.tx.db, t.tx, stream, query, args)
	return span.endWith(ctx, stream, conn.RefuseWrite(err, query, readOnlyTransaction))
}
