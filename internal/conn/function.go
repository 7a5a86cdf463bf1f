package conn

import (
	"strings"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

// Call is Go code that SQL calls.
type Call func(args []any) (any, error)

// DefineFunction defines f, whose Call or Start comes from [Conn.Callable].
func (c *Conn) DefineFunction(f engine.Function) error {
	if c.broken {
		return errBroken("")
	}
	f.Innocuous = f.Innocuous || f.Deterministic || c.profile.Lax
	return c.translate("", c.raw.Define(f))
}

// Callable converts the values that go to call and come from it.
func (c *Conn) Callable(call Call) func([]value.Value) (value.Value, error) {
	return func(cells []value.Value) (value.Value, error) {
		args := make([]any, len(cells))
		for i := range cells {
			args[i] = cells[i].Any()
		}
		var result any
		var err error
		if c.runUsersCode(func() { result, err = call(args) }); err != nil {
			return value.Value{}, err
		}
		return value.Of(result)
	}
}

// DefineCollation makes compare an order for text.
func (c *Conn) DefineCollation(name string, compare func(a, b string) int) error {
	if c.broken {
		return errBroken("")
	}
	return c.translate("", c.raw.DefineCollation(name, func(a, b string) (order int) {
		c.runUsersCode(func() { order = compare(strings.Clone(a), strings.Clone(b)) }) // it may keep them
		return order
	}))
}

// runUsersCode notices code that ends its goroutine, as t.Fatal does, and so leaves SQLite in the middle of a step.
func (c *Conn) runUsersCode(run func()) {
	returned := false
	defer func() {
		if cause := recover(); cause != nil {
			panic(cause) // for the engine to report
		}
		c.broken = c.broken || !returned
	}()
	run()
	returned = true
}
