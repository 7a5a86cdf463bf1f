package main

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func (db *database) transaction(statement target.Statement) target.Call {
	script := target.NewScript(statement)
	var steps []*caller
	for _, step := range statement.Steps {
		steps = append(steps, db.newCaller(step.Statement))
	}
	return func(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
		err = pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error {
			answer, err = script.Run(args, func(i int, args []sqlvalue.Value) (int64, []any, error) {
				c := steps[i]
				c.on = tx
				run := c.query
				switch c.Kind {
				case target.Lookup:
					run = c.lookup
				case target.Exec:
					run = c.exec
				default:
				}
				answer, err := run(ctx, args)
				return answer.Rows, rowtypes.First(c.Result), err
			})
			return err
		})
		return answer, err
	}
}
