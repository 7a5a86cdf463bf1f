package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// caller is one client's state for one statement.
type caller struct {
	target.Caller
	pool *sql.DB
	on   querier   // the pool, or the transaction that the statement is a step of
	stmt *sql.Stmt // nil unless the target is prepared
}

type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Bind implements [target.DB].
func (d *DB) Bind(client int, statement target.Statement) (target.Call, error) {
	if statement.Kind == target.Transaction {
		return NewTransaction(statement, d.TxOptions(statement), func(step target.Statement) (*sql.DB, *sql.Stmt, error) {
			return d.poolAndStmt(client, step)
		})
	}
	pool, stmt, err := d.poolAndStmt(client, statement)
	if err != nil {
		return nil, err
	}
	return NewCall(pool, stmt, statement)
}

func (d *DB) poolAndStmt(client int, statement target.Statement) (pool *sql.DB, stmt *sql.Stmt, err error) {
	if pool, err = d.PoolFor(client, statement); err == nil && d.config.Prepared {
		stmt, err = d.prepare(pool, statement.SQL)
	}
	return pool, stmt, err
}

func newCaller(pool *sql.DB, stmt *sql.Stmt, statement target.Statement) *caller {
	return &caller{Caller: target.NewCaller(statement), pool: pool, on: pool, stmt: stmt}
}

// NewCall returns one client's call of a statement on any pool, through stmt unless that is nil.
func NewCall(pool *sql.DB, stmt *sql.Stmt, statement target.Statement) (target.Call, error) {
	c := newCaller(pool, stmt, statement)
	switch statement.Kind {
	case target.Lookup:
		return c.lookup, nil
	case target.Query:
		return c.query, nil
	case target.Exec:
		return c.exec, nil
	case target.Batch, target.Bulk, target.Repeat:
		return c.batch, nil
	default:
		return nil, target.Cannot("it has no call for a %s statement", statement.Kind)
	}
}

func (c *caller) lookup(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	var row *sql.Row
	if c.stmt != nil {
		row = c.stmt.QueryRowContext(ctx, c.box(args)...)
	} else {
		row = c.on.QueryRowContext(ctx, c.SQL, c.box(args)...)
	}
	err := row.Scan(c.Fields...)
	if errors.Is(err, sql.ErrNoRows) {
		return target.Answer{}, nil
	}
	return target.Answer{Rows: 1, Sum: c.Result.Digest(c.Digest)}, err
}

func (c *caller) box(args []sqlvalue.Value) []any { return sqlvalue.Box(c.Boxed, args) }

func (c *caller) query(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	err := c.collect(ctx, args)
	count, sum := c.Result.Take(c.Digest)
	return target.Answer{Rows: count, Sum: sum}, err
}

func (c *caller) collect(ctx context.Context, args []sqlvalue.Value) (err error) {
	var cursor *sql.Rows
	if c.stmt != nil {
		cursor, err = c.stmt.QueryContext(ctx, c.box(args)...)
	} else {
		cursor, err = c.on.QueryContext(ctx, c.SQL, c.box(args)...)
	}
	if err != nil {
		return err
	}
	defer cursor.Close()
	for cursor.Next() {
		if err := cursor.Scan(c.Fields...); err != nil {
			return err
		}
		c.Result.Keep()
	}
	return cursor.Err()
}

func (c *caller) exec(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
	if c.stmt != nil {
		answer.Rows, err = rowsAffected(c.stmt.ExecContext(ctx, c.box(args)...))
	} else {
		answer.Rows, err = rowsAffected(c.on.ExecContext(ctx, c.SQL, c.box(args)...))
	}
	return answer, err
}

func (c *caller) batch(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
	tx, err := c.pool.BeginTx(ctx, nil)
	if err != nil {
		return answer, err
	}
	defer tx.Rollback()
	exec := func(ctx context.Context, args ...any) (sql.Result, error) { return tx.ExecContext(ctx, c.SQL, args...) }
	if c.Kind == target.Batch || c.stmt != nil {
		stmt, err := tx.PrepareContext(ctx, c.SQL)
		if err != nil {
			return answer, err
		}
		defer stmt.Close()
		exec = stmt.ExecContext
	}

	// Cancelling ctx already ends the transaction. Passing it on would only
	// make mattn and lib/pq start a goroutine for every row.
	rowCtx := context.WithoutCancel(ctx)
	for row := range slices.Chunk(args, c.Params) {
		changed, err := rowsAffected(exec(rowCtx, c.box(row)...))
		if err != nil {
			return answer, err
		}
		answer.Rows += changed
	}
	return answer, tx.Commit()
}

func rowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
