package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// caller is one client's state for one statement.
type caller struct {
	target.Caller
	pool *pgxpool.Pool
	on   querier // the pool, or the transaction that the statement is a step of
}

type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
}

func (db *database) newCaller(statement target.Statement) *caller {
	return &caller{Caller: target.NewCaller(statement), pool: db.pool, on: db.pool}
}

func (db *database) Bind(_ int, statement target.Statement) (target.Call, error) {
	if statement.Kind == target.Transaction {
		return db.transaction(statement), nil
	}
	c := db.newCaller(statement)
	repeated := c.Kind == target.Repeat || c.Kind == target.Batch || c.Kind == target.Bulk
	switch {
	case c.Kind == target.Lookup:
		return c.lookup, nil
	case c.Kind == target.Query:
		return c.query, nil
	case c.Kind == target.Exec:
		return c.exec, nil
	case c.Kind == target.Arrays && db.Config.API == target.Copy:
		if c.AfterCopy == "" {
			return nil, target.Cannot("the operation has no postgres.after_copy")
		}
		return c.copyAndExec, nil
	case c.Kind == target.Arrays:
		return c.execArrays, nil
	case repeated && db.Config.API == target.Pipeline:
		return c.pipeline, nil
	case repeated && db.Config.API == target.Text && c.Kind != target.Repeat:
		return c.preparedText, nil
	case repeated: // pgx prepares and caches each statement by itself
		return c.repeat, nil
	default:
		return nil, target.Cannot("it has no call for a %s statement", c.Kind)
	}
}

func (c *caller) lookup(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	err := c.on.QueryRow(ctx, c.SQL, sqlvalue.Box(c.Boxed, args)...).Scan(c.Fields...)
	if errors.Is(err, pgx.ErrNoRows) {
		return target.Answer{}, nil
	}
	return target.Answer{Rows: 1, Sum: c.Result.Digest(c.Digest)}, err
}

func (c *caller) query(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	cursor, _ := c.on.Query(ctx, c.SQL, sqlvalue.Box(c.Boxed, args)...) // the cursor has the error too
	_, err := pgx.ForEachRow(cursor, c.Fields, func() error {
		c.Result.Keep()
		return nil
	})
	count, sum := c.Result.Take(c.Digest)
	return target.Answer{Rows: count, Sum: sum}, err
}

func (c *caller) exec(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	tag, err := c.on.Exec(ctx, c.SQL, sqlvalue.Box(c.Boxed, args)...)
	return target.Answer{Rows: tag.RowsAffected()}, err
}

func (c *caller) execArrays(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	tag, err := c.pool.Exec(ctx, c.SQL, sqlvalue.Columns(args, c.Params)...)
	return target.Answer{Rows: tag.RowsAffected()}, err
}

func (c *caller) repeat(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	return c.inTransaction(ctx, c.pool, c.SQL, args)
}

// beginner is a pool, or one of its connections.
type beginner interface {
	Begin(ctx context.Context) (pgx.Tx, error)
}

func (c *caller) inTransaction(ctx context.Context, on beginner, sql string, args []sqlvalue.Value) (answer target.Answer, err error) {
	err = pgx.BeginFunc(ctx, on, func(tx pgx.Tx) error {
		for row := range slices.Chunk(args, c.Params) {
			tag, err := tx.Exec(ctx, sql, sqlvalue.Box(c.Boxed, row)...)
			if err != nil {
				return err
			}
			answer.Rows += tag.RowsAffected()
		}
		return nil
	})
	return answer, err
}

// preparedText sends PREPARE and EXECUTE as text, as a psql script would.
func (c *caller) preparedText(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
	params := make([]string, c.Params)
	for i := range params {
		params[i] = fmt.Sprint("$", i+1)
	}
	err = c.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		if _, err := conn.Conn().PgConn().Exec(ctx, "PREPARE statement AS "+c.SQL).ReadAll(); err != nil {
			return err
		}
		answer, err = c.inTransaction(ctx, conn, "EXECUTE statement("+strings.Join(params, ", ")+")", args)
		_, deallocateErr := conn.Exec(ctx, "DEALLOCATE statement") // a rollback would keep it
		return errors.Join(err, deallocateErr)
	})
	return answer, err
}

// pipeline sends all statements before it reads an answer. They form one transaction.
func (c *caller) pipeline(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
	var batch pgx.Batch
	for row := range slices.Chunk(args, c.Params) {
		batch.Queue(c.SQL, sqlvalue.Box(make([]any, c.Params), row)...)
	}
	replies := c.pool.SendBatch(ctx, &batch)
	for range batch.Len() {
		tag, err := replies.Exec()
		if err != nil {
			break // Close returns it
		}
		answer.Rows += tag.RowsAffected()
	}
	return answer, replies.Close()
}

var columnTypes = map[sqlvalue.Type]string{
	sqlvalue.Null: "text", sqlvalue.Integer: "bigint", sqlvalue.Real: "double precision", sqlvalue.Text: "text", sqlvalue.Blob: "bytea",
}

// copyAndExec copies the arguments into the temporary table args, for one statement to read.
func (c *caller) copyAndExec(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
	columns, definitions := make([]string, c.Params), make([]string, c.Params)
	for i := range columns {
		columns[i] = fmt.Sprint("arg", i+1)
		definitions[i] = columns[i] + " " + columnTypes[args[i].Type]
	}
	source := pgx.CopyFromSlice(len(args)/c.Params, func(i int) ([]any, error) {
		return sqlvalue.Box(c.Boxed, args[i*c.Params:]), nil
	})
	err = pgx.BeginFunc(ctx, c.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "CREATE TEMPORARY TABLE args("+strings.Join(definitions, ", ")+") ON COMMIT DROP"); err != nil {
			return err
		}
		if _, err := tx.CopyFrom(ctx, pgx.Identifier{"args"}, columns, source); err != nil {
			return err
		}
		tag, err := tx.Exec(ctx, c.AfterCopy)
		answer.Rows = tag.RowsAffected()
		return err
	})
	return answer, err
}
