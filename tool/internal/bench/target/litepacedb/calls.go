package litepacedb

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// binders instantiates the library's generic functions for each of rowtypes.Shapes.
var binders = map[string]func(*caller) target.Call{
	"":        bindUntyped,
	"test":    bindStruct[rowtypes.Test],
	"monster": bindStruct[rowtypes.Monster],
	"folder":  bindStruct[rowtypes.Folder],
	"foo":     bindStruct[rowtypes.Foo],
	"product": bindStruct[rowtypes.Product],
}

// caller is one client's state for one statement.
type caller struct {
	target.Statement
	db    *litepace.DB
	boxed []any
}

func (db database) Bind(_ int, statement target.Statement) (target.Call, error) {
	if bind, ok := binders[statement.Row]; ok {
		if call := bind(&caller{statement, db.DB, make([]any, statement.Params)}); call != nil {
			return call, nil
		}
	}
	return nil, target.Cannot("it has no call for a %s statement with row %q", statement.Kind, statement.Row)
}

func bindUntyped(c *caller) target.Call {
	switch c.Kind {
	case target.Lookup:
		return lookup(c, func(row *[]any, column rowtypes.Column) uint64 { return rowtypes.DigestAny(*row, column) })
	case target.Query:
		return query(c, rowtypes.SumAny)
	case target.Exec:
		return c.exec
	case target.Batch, target.Repeat:
		return c.batch
	case target.Transaction:
		return c.transaction()
	default:
		return nil
	}
}

func bindStruct[T any, P rowtypes.Row[T]](c *caller) target.Call {
	switch c.Kind {
	case target.Lookup:
		return lookup(c, func(row *T, column rowtypes.Column) uint64 { return P(row).Digest(column) })
	case target.Query:
		return query(c, rowtypes.Sum[T, P])
	case target.Bulk:
		return writeMany[T, P](c)
	default:
		return nil
	}
}

func lookup[T any](c *caller, digest func(*T, rowtypes.Column) uint64) target.Call {
	var row T // digest makes it escape, so allocate it once
	return func(ctx context.Context, args []sqlvalue.Value) (_ target.Answer, err error) {
		row, err = litepace.Get[T](ctx, c.db, c.SQL, sqlvalue.Box(c.boxed, args)...)
		if err == nil {
			return target.Answer{Rows: 1, Sum: digest(&row, c.Digest)}, nil
		}
		if errors.Is(err, sql.ErrNoRows) {
			err = nil
		}
		return target.Answer{}, err
	}
}

func query[T any](c *caller, sum func([]T, rowtypes.Column) uint64) target.Call {
	return func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
		list, err := litepace.Select[T](ctx, c.db, c.SQL, sqlvalue.Box(c.boxed, args)...)
		return target.Answer{Rows: int64(len(list)), Sum: sum(list, c.Digest)}, err
	}
}

func writeMany[T any, P rowtypes.Row[T]](c *caller) target.Call {
	write := litepace.InsertMany[T]
	if c.Updates {
		write = litepace.UpdateMany[T]
	}
	var list []T
	return func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
		if list == nil {
			list = make([]T, len(args)/c.Params)
		}
		for i := range list {
			P(&list[i]).Set(args[i*c.Params:])
		}
		written, err := write(ctx, c.db, c.Table, list)
		return target.Answer{Rows: written}, err
	}
}

func (c *caller) exec(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
	result, err := c.db.Exec(ctx, c.SQL, sqlvalue.Box(c.boxed, args)...)
	return target.Answer{Rows: result.RowsAffected}, err
}

func (c *caller) batch(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, err error) {
	err = c.db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
		for row := range slices.Chunk(args, c.Params) {
			result, err := tx.Exec(ctx, c.SQL, sqlvalue.Box(c.boxed, row)...)
			if err != nil {
				return err
			}
			answer.Rows += result.RowsAffected
		}
		return nil
	})
	return answer, err
}
