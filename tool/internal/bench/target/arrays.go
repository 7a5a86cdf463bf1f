package target

import (
	"context"
	"encoding/json"

	"github.com/litepace/litepace/tool/internal/bench/value"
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
	texts := make([]value.Value, statement.Params)
	return func(ctx context.Context, args []value.Value) (Answer, error) {
		for i, array := range value.Columns(args, statement.Params) {
			text, err := json.Marshal(array)
			if err != nil {
				return Answer{}, err
			}
			if args[i].Type == value.Blob {
				return Answer{}, Cannot("a JSON array cannot hold blobs")
			}
			texts[i] = value.Value{Type: value.Text, Text: string(text)}
		}
		return exec(ctx, texts)
	}, err
}
