package gormdb

import (
	"context"
	"database/sql"

	"gorm.io/gorm"

	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func (d *db) bindTransaction(client int, statement target.Statement) (_ target.Call, err error) {
	var handle *gorm.DB
	var steps []*caller
	for _, step := range statement.Steps {
		if handle, err = d.handleFor(client, step.Statement); err != nil {
			return nil, err
		}
		steps = append(steps, newCaller(step.Statement))
	}
	script, options := target.NewScript(statement), &sql.TxOptions{}
	if chooser, ok := d.Pools.(interface {
		TxOptions(target.Statement) *sql.TxOptions
	}); ok {
		options = chooser.TxOptions(statement)
	}
	return func(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
		err = handle.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
			answer, err = script.Run(args, func(i int, args []sqlvalue.Value) (int64, []any, error) {
				run := steps[i].queryValues
				if steps[i].Kind == target.Exec {
					run = steps[i].exec
				}
				answer, err := run(tx, args)
				return answer.Rows, rowtypes.First(steps[i].Result), err
			})
			return err
		}, options)
		return answer, err
	}, nil
}
