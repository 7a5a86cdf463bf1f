package litepace

import (
	"errors"
	"strings"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

// Function is an SQL function written in Go.
type Function struct {
	Name string
	// Args is the number of arguments, or -1 for any number.
	Args int
	// Deterministic promises that Call has no effects and that its result depends
	// on the arguments alone. Indexes need that. It implies Innocuous.
	Deterministic bool
	// Call gets nil, int64, float64, string or []byte, and returns what a statement's argument may be.
	// It runs on any goroutine, and must not use the DB. An error or panic fails the statement.
	Call func(args []any) (any, error)
	// Innocuous lets defaults, views and triggers call the function. It promises that
	// no harm is done if whoever wrote the file chooses when it runs, and with what.
	Innocuous bool
}

// Define makes f callable from SQL.
func (c *Conn) Define(f Function) error {
	if err := c.checkDefinition(f.Name, f.Call != nil); err != nil {
		return err
	}
	return c.c.DefineFunction(engine.Function{
		Name: f.Name, Arity: f.Args, Deterministic: f.Deterministic, Innocuous: f.Innocuous, Call: c.c.Callable(f.Call),
	})
}

// Aggregate is an SQL function like sum, written in Go. Its first four fields are those of a [Function].
type Aggregate struct {
	Name                     string
	Args                     int
	Deterministic, Innocuous bool
	// New is called once for each group of rows, or each partition of a window.
	New func() Accumulator
}

// Accumulator is the state of an [Aggregate]. Its methods get and return what [Function.Call] does.
//
// If it also has the method Inverse(args []any) error, which takes back the oldest Step,
// the aggregate works over any window. Without it, a window must start at its partition's first row.
type Accumulator interface {
	// Step adds a row.
	Step(args []any) error
	// Value returns the result so far. Over a window it is called for each row.
	Value() (any, error)
}

// DefineAggregate makes a callable from SQL, also as a window function.
func (c *Conn) DefineAggregate(a Aggregate) error {
	if err := c.checkDefinition(a.Name, a.New != nil); err != nil {
		return err
	}
	owner := c.c
	return owner.DefineFunction(engine.Function{
		Name: a.Name, Arity: a.Args, Deterministic: a.Deterministic, Innocuous: a.Innocuous,
		Start: func() engine.Accumulator {
			var state Accumulator
			var phase engine.Phase
			call := owner.Callable(func(args []any) (any, error) {
				if state == nil {
					state = a.New()
				}
				return accumulate(state, phase, args)
			})
			return func(next engine.Phase, args []value.Value) (value.Value, error) {
				phase = next
				return call(args)
			}
		},
	})
}

func accumulate(state Accumulator, phase engine.Phase, args []any) (any, error) {
	switch window, moves := state.(interface{ Inverse(args []any) error }); {
	case phase == engine.Result:
		return state.Value()
	case phase == engine.Step:
		return nil, state.Step(args)
	case moves:
		return nil, window.Inverse(args)
	default:
		return nil, errors.New("a window that moves needs an Accumulator with the method Inverse")
	}
}

// DefineCollation makes an order for text, for COLLATE name. Compare is like [strings.Compare], and must
// give the same order for as long as an index uses it. It runs on any goroutine, and must not use the DB.
// SQLite has no way to hear of its failure, so a panic ends the whole transaction.
func (c *Conn) DefineCollation(name string, compare func(a, b string) int) error {
	if err := c.checkDefinition(name, compare != nil); err != nil {
		return err
	}
	return c.c.DefineCollation(name, compare)
}

func (c *Conn) checkDefinition(name string, hasCode bool) error {
	switch {
	case c.c == nil:
		return ErrClosed
	case strings.ContainsRune(name, 0):
		return dberr.New(dberr.Misuse, "", "the name %q contains a NUL byte", name)
	case !hasCode:
		return dberr.New(dberr.Misuse, "", "the Go function for %s is nil", name)
	}
	return nil
}
