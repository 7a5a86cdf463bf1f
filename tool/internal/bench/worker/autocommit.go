package worker

import (
	"context"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// autocommit runs a batch as single statements, each with a commit of its own.
type autocommit struct{ target.DB }

func (db autocommit) Bind(client int, statement target.Statement) (target.Call, error) {
	if statement.Kind != target.Batch && statement.Kind != target.Bulk {
		return db.DB.Bind(client, statement)
	}
	statement.Kind, statement.Row = target.Exec, ""
	exec, err := db.DB.Bind(client, statement)
	return func(ctx context.Context, args []sqlvalue.Value) (total target.Answer, _ error) {
		for row := range slices.Chunk(args, statement.Params) {
			answer, err := exec(ctx, row)
			if err != nil && total.Rows > 0 {
				err = target.Partly(err)
			}
			if err != nil {
				return total, err
			}
			total.Rows += answer.Rows
		}
		return total, nil
	}, err
}
