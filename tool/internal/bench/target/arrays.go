package target

import (
	"context"
	"encoding/json"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// WithJSONArrays lets a SQLite target run [Arrays] statements. SQLite has no
// arrays, so each parameter gets a JSON one, for json_each to read.
func WithJSONArrays(db DB) DB { return jsonArrays{db} }

type jsonArrays struct{ DB }

func (db jsonArrays) Bind(client int, statement Statement) (Call, error) {
	if statement.Kind != Arrays {
		return db.DB.Bind(client, statement)
	}
	statement.Kind = Exec
	exec, err := db.DB.Bind(client, statement)
	texts := make([]sqlvalue.Value, statement.Params)
	return func(ctx context.Context, args []sqlvalue.Value) (Answer, error) {
		for i, array := range sqlvalue.Columns(args, statement.Params) {
			text, err := json.Marshal(array)
			if err != nil {
				return Answer{}, err
			}
			if args[i].Type == sqlvalue.Blob {
				return Answer{}, Cannot("a JSON array cannot hold blobs")
			}
			texts[i] = sqlvalue.Value{Type: sqlvalue.Text, Text: string(text)}
		}
		return exec(ctx, texts)
	}, err
}
