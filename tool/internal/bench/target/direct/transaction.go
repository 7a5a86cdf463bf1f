package direct

import (
	"context"

	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func (d *db) bindTransaction(client int, statement target.Statement) (_ target.Call, err error) {
	var p pool
	var steps []*caller
	for _, step := range statement.Steps {
		if p, err = d.poolFor(client, step.Statement); err != nil {
			return nil, err
		}
		steps = append(steps, d.newCaller(step.Statement))
	}
	script, begin := target.NewScript(statement), "BEGIN"
	if statement.Writes {
		begin = d.config.Begin()
	}
	return func(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, _ error) {
		conn, err := p.take(ctx)
		if err != nil {
			return answer, err
		}
		err = conn.transact(begin, func() (err error) {
			answer, err = script.Run(args, func(i int, args []sqlvalue.Value) (int64, []any, error) {
				answer, err := steps[i].single(conn, args)
				return answer.Rows, rowtypes.First(steps[i].Result), err
			})
			return err
		})
		p <- conn
		return answer, err
	}, nil
}
