package sqldb

import (
	"context"
	"database/sql"

	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// transaction is one client's state for a transaction of several statements.
type transaction struct {
	pool    *sql.DB
	options *sql.TxOptions
	script  *target.Script
	steps   []*caller
	// prepared holds the pool's statement for each step, or nil.
	prepared []*sql.Stmt
}

// NewTransaction returns one client's call of a [target.Transaction].
// prepare gives a step's pool, and its prepared statement or nil.
func NewTransaction(statement target.Statement, options *sql.TxOptions, prepare func(target.Statement) (*sql.DB, *sql.Stmt, error)) (_ target.Call, err error) {
	t := &transaction{options: options, script: target.NewScript(statement)}
	for _, step := range statement.Steps {
		var stmt *sql.Stmt
		if t.pool, stmt, err = prepare(step.Statement); err != nil {
			return nil, err
		}
		t.steps, t.prepared = append(t.steps, newCaller(t.pool, stmt, step.Statement)), append(t.prepared, stmt)
	}
	return t.run, nil
}

// TxOptions keeps a transaction that only reads from taking the write lock, where its pool would.
func (d *DB) TxOptions(statement target.Statement) *sql.TxOptions {
	return &sql.TxOptions{ReadOnly: !statement.Writes && d.config.Immediate && d.read == d.write}
}

func (t *transaction) run(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	tx, err := t.pool.BeginTx(ctx, t.options)
	if err != nil {
		return target.Answer{}, err
	}
	defer tx.Rollback()
	stepCtx := context.WithoutCancel(ctx) // as in a batch
	answer, err := t.script.Run(args, func(i int, args []sqlvalue.Value) (int64, []any, error) {
		c := t.steps[i]
		if c.on = tx; t.prepared[i] != nil {
			c.stmt = tx.StmtContext(stepCtx, t.prepared[i])
		}
		run := c.query
		switch c.Kind {
		case target.Lookup:
			run = c.lookup
		case target.Exec:
			run = c.exec
		default:
		}
		answer, err := run(stepCtx, args)
		return answer.Rows, rowtypes.First(c.Result), err
	})
	if err != nil {
		return answer, err
	}
	return answer, tx.Commit()
}
