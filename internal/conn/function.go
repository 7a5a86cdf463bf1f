package conn

import (
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

// Function is an SQL function written in Go.
type Function func(args []any) (any, error)

// DefineFunction makes fn callable from SQL. An arity of -1 takes any number of arguments.
func (c *Conn) DefineFunction(name string, arity int, deterministic bool, fn Function) error {
	if c.broken {
		return errBroken("")
	}
	return c.translate("", c.raw.Define(engine.Function{
		Name: name, Arity: arity, Deterministic: deterministic, Innocuous: deterministic,
		Call: func(cells []value.Value) (value.Value, error) {
			args := make([]any, len(cells))
			for i := range cells {
				args[i] = cells[i].Any()
			}
			result, err := fn(args)
			if err != nil {
				return value.Value{}, err
			}
			return value.Of(result)
		},
	}))
}
