package engine

import (
	"fmt"

	"github.com/litepace/litepace/internal/value"
)

// Function is an SQL function written in Go. It has either Call or Start.
type Function struct {
	Name  string
	Arity int // or -1 for any
	// Only an Innocuous function may be called by the schema.
	Deterministic, Innocuous bool
	// Call must not keep its args. Only the text of its error reaches SQLite.
	Call func(args []value.Value) (value.Value, error)
	// Start makes an aggregate's state for one group of rows.
	Start func() Accumulator
}

// Accumulator is called like [Function.Call]. Its result counts only for [Result].
type Accumulator func(phase Phase, args []value.Value) (value.Value, error)

// Phase is what SQLite wants of an aggregate: https://sqlite.org/windowfunctions.html#udfwinfunc
type Phase int

// The phases of an aggregate.
const (
	Step Phase = iota
	Inverse
	Result
)

// guard keeps a panic from unwinding through SQLite, and through a goroutine that may be another caller's.
// The error that it leaves has no result code, which could make SQLite drop the transaction.
func (f *Function) guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("function %s: panic: %v", f.Name, cause)
	} else if *err != nil {
		*err = fmt.Errorf("function %s: %s", f.Name, fmt.Sprint(*err))
	}
}

// Invoke is Call without panics.
func (f *Function) Invoke(args []value.Value) (_ value.Value, err error) {
	defer f.guard(&err)
	return f.Call(args)
}

// Group is one use of an aggregate.
type Group struct {
	Function *Function
	state    Accumulator
}

// Invoke calls the group's Accumulator without panics.
func (g *Group) Invoke(phase Phase, args []value.Value) (_ value.Value, err error) {
	defer g.Function.guard(&err)
	if g.state == nil {
		g.state = g.Function.Start()
	}
	return g.state(phase, args)
}
