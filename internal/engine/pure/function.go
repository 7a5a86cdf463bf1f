package pure

import (
	"cmp"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

func (c *conn) Define(f engine.Function) (err error) {
	defer c.guard(enter(), &err)
	flags := sqlite3.DIRECTONLY
	if f.Innocuous {
		flags = sqlite3.INNOCUOUS
	}
	if f.Deterministic {
		flags |= sqlite3.DETERMINISTIC
	}
	if f.Start != nil {
		return c.translate(c.raw.CreateWindowFunction(f.Name, f.Arity, flags, func() sqlite3.AggregateFunction {
			return &group{engine.Group{Function: &f}}
		}))
	}
	return c.translate(c.raw.CreateFunction(f.Name, f.Arity, flags, func(ctx sqlite3.Context, cells ...sqlite3.Value) {
		result, err := f.Invoke(cellValues(cells))
		answer(ctx, &result, err)
	}))
}

func cellValues(cells []sqlite3.Value) []value.Value {
	args := make([]value.Value, len(cells))
	for i, cell := range cells {
		args[i] = cellValue(cell)
	}
	return args
}

func answer(ctx sqlite3.Context, result *value.Value, err error) {
	if err != nil {
		ctx.ResultError(err)
	} else if result != nil {
		setResult(ctx, result)
	}
}

type group struct{ engine.Group }

func (g *group) Step(ctx sqlite3.Context, cells ...sqlite3.Value) {
	_, err := g.Invoke(engine.Step, cellValues(cells))
	answer(ctx, nil, err)
}

func (g *group) Inverse(ctx sqlite3.Context, cells ...sqlite3.Value) {
	_, err := g.Invoke(engine.Inverse, cellValues(cells))
	answer(ctx, nil, err)
}

func (g *group) Value(ctx sqlite3.Context) {
	result, err := g.Invoke(engine.Result, nil)
	answer(ctx, &result, err)
}

// DefineCollation lets a panic unwind to the guard of the running statement.
func (c *conn) DefineCollation(name string, compare func(a, b string) int) (err error) {
	defer c.guard(enter(), &err)
	return c.translate(c.raw.CreateCollation(name, func(a, b []byte) int {
		return cmp.Compare(compare(value.Borrow(value.Text, a).Data, value.Borrow(value.Text, b).Data), 0)
	}))
}
