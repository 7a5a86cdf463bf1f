package litepace

import (
	"context"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/readers"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/session"
	"github.com/litepace/litepace/internal/sqldriver"
	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/internal/writer"
)

// connectSessions is connect for package stdlib. It opens only the connection that the first session will use.
func (db *DB) connectSessions(ctx context.Context, opening *session.Opening[Options], writes bool) (err error) {
	opening.Host, opening.ProfileOf = &session.Host{File: db.file, Query: db.query, Trace: db.traced}, Options.profile
	db.file.Lax, db.file.Pragmas = true, opening.Pragmas
	if opening.First, err = db.file.OpenPlain(ctx, &db.file.Profile); err != nil {
		return err
	}
	if db.readers = readers.New(db.file, db.file.Readers); writes {
		db.writer = writer.New(db.file)
	}
	opening.Host.Readers, opening.Host.Writer = db.readers, db.writer
	return nil
}

func (db *DB) traced(backend sqldriver.Backend) sqldriver.Backend {
	if db.trace == nil {
		return backend
	}
	return tracedBackend{tracedRunner{backend, db, nil}, backend}
}

type tracedRunner struct {
	sqldriver.Runner
	db *DB
	tx *Tx // only for its span
}

func (t tracedRunner) Exec(ctx context.Context, query string, args *value.Args) (conn.Result, error) {
	span := t.db.startSpan(t.tx, "Exec", query)
	result, err := t.Runner.Exec(ctx, query, args)
	span.end(ctx, result.RowsAffected, err)
	return result, err
}

func (t tracedRunner) Query(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error {
	span := t.db.startSpan(t.tx, "Query", query)
	return span.endWith(ctx, stream, t.Runner.Query(ctx, query, args, stream))
}

type tracedBackend struct {
	tracedRunner
	backend sqldriver.Backend
}

func (t tracedBackend) Begin(ctx context.Context, readOnly bool) (sqldriver.Tx, error) {
	tx := t.db.newTx(caller.Method("BeginTx"))
	inner, err := t.backend.Begin(ctx, readOnly)
	if err != nil {
		tx.span.end(ctx, 0, err)
	}
	return tracedTx{tracedRunner{inner, t.db, tx}, inner, ctx}, err
}

type tracedTx struct {
	tracedRunner
	inner sqldriver.Tx
	ctx   context.Context
}

func (t tracedTx) Commit() error {
	err := t.inner.Commit()
	t.tx.span.end(t.ctx, 0, err)
	return err
}

func (t tracedTx) Rollback() error {
	defer t.tx.span.end(t.ctx, 0, errRolledBack)
	return t.inner.Rollback()
}
