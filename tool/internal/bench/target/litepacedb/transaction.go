package litepacedb

import (
	"context"
	"database/sql"
	"errors"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func (c *caller) transaction() target.Call {
	script, transact := target.NewScript(c.Statement), c.db.Read
	if c.Writes {
		transact = c.db.Write
	}
	return func(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
		err = transact(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			answer, err = script.Run(args, func(i int, args []sqlvalue.Value) (int64, []any, error) {
				if len(c.boxed) < len(args) {
					c.boxed = make([]any, len(args))
				}
				return runStep(ctx, tx, &c.Steps[i], sqlvalue.Box(c.boxed[:len(args)], args))
			})
			return err
		})
		return answer, err
	}
}

func runStep(ctx context.Context, tx *litepace.Tx, step *target.Step, args []any) (rows int64, first []any, err error) {
	switch step.Kind {
	case target.Exec:
		result, err := tx.Exec(ctx, step.SQL, args...)
		return result.RowsAffected, nil, err
	case target.Lookup:
		if first, err = litepace.Get[[]any](ctx, tx, step.SQL, args...); errors.Is(err, sql.ErrNoRows) {
			return 0, nil, nil
		}
		return 1, first, err
	default:
		list, err := litepace.Select[[]any](ctx, tx, step.SQL, args...)
		if len(list) == 0 {
			return 0, nil, err
		}
		return int64(len(list)), list[0], err
	}
}
