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
			result, err := c.call(fn, args)
			if err != nil {
				return value.Value{}, err
			}
			return value.Of(result)
		},
	}))
}

// call notices a function that ends its goroutine, as t.Fatal does, and so leaves SQLite in the middle of a step.
func (c *Conn) call(fn Function, args []any) (any, error) {
	returned := false
	defer func() {
		if cause := recover(); cause != nil {
			panic(cause) // for the engine to report
		}
		c.broken = c.broken || !returned
	}()
	result, err := fn(args)
	returned = true
	return result, err
}
