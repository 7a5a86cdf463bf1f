package target

import (
	"context"
	"slices"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// WithPlainParameters gives db only ? parameters. Drivers disagree on how
// arguments without names reach ?1, $1 and :name, or refuse them. It also drops what
// follows the statement, since some take a comment there for the query.
func WithPlainParameters(db DB) DB { return plainParameters{db} }

type plainParameters struct{ DB }

func (db plainParameters) Bind(client int, statement Statement) (Call, error) {
	if statement.Kind == Transaction {
		statement.Steps = slices.Clone(statement.Steps)
		for i := range statement.Steps {
			step := &statement.Steps[i]
			if order := step.makePlain(); order != nil {
				step.Inputs = appendInOrder(nil, step.Inputs, order)
			}
		}
	}
	if statement.Kind == Transaction || statement.Kind == Bulk { // a Bulk's arguments are its struct's fields
		return db.DB.Bind(client, statement)
	}
	params := statement.Params
	order := statement.makePlain()
	call, err := db.DB.Bind(client, statement)
	if order == nil {
		return call, err
	}
	var spread []sqlvalue.Value
	return func(ctx context.Context, args []sqlvalue.Value) (Answer, error) {
		spread = spread[:0]
		for row := range slices.Chunk(args, params) {
			spread = appendInOrder(spread, row, order)
		}
		return call(ctx, spread)
	}, err
}

func appendInOrder[T any](dst, src []T, order []int) []T {
	for _, i := range order {
		dst = append(dst, src[i])
	}
	return dst
}

// makePlain returns the argument that each ? of the new SQL takes, or nil if they keep their order.
func (s *Statement) makePlain() (order []int) {
	for _, last := range slices.Backward(sqltext.Tokens(s.SQL)) {
		if !last.Is(";") {
			s.SQL = s.SQL[:last.End()]
			break
		}
	}
	plain := sqltext.Respell(s.SQL, func(p sqltext.Parameter) string {
		order = append(order, p.Argument)
		return "?"
	})
	if plain == s.SQL {
		return nil
	}
	s.SQL, s.Params = plain, len(order)
	return order
}
