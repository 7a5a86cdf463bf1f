// Package work stands in for what a caller computes beside its queries.
//
// Work is a number of steps, not a wait on the clock: a caller that loses its
// core has no less of it left.
package work

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/value"
)

// do takes steps that each wait for the one before and touch no memory, so
// that they last as long in C as in Go.
//
//go:noinline
func do(steps int64) (x uint64) {
	for range steps {
		x = value.DigestInteger(int64(x))
	}
	return x
}

// stepsPerSecond goes by the quickest of many short trials, which is one that nothing disturbed.
var stepsPerSecond = sync.OnceValue(func() float64 {
	const trials, steps = 200, 50_000
	quickest := time.Hour
	for range trials {
		start := time.Now()
		runtime.KeepAlive(do(steps))
		quickest = min(quickest, time.Since(start))
	}
	return steps / max(quickest, 1).Seconds()
})

// Steps returns the work that keeps an undisturbed core busy for d. It
// calibrates once, so all targets that one process asks for get the same.
func Steps(d time.Duration) int64 {
	if d == 0 {
		return 0
	}
	return int64(math.Ceil(d.Seconds() * stepsPerSecond()))
}

// Before returns db with each statement's Work done before each of its calls.
func Before(db target.DB) target.DB { return working{db} }

type working struct{ target.DB }

func (db working) Bind(client int, statement target.Statement) (target.Call, error) {
	call, err := db.DB.Bind(client, statement)
	if statement.Work == 0 {
		return call, err
	}
	return func(ctx context.Context, args []value.Value) (target.Answer, error) {
		runtime.KeepAlive(do(statement.Work))
		return call(ctx, args)
	}, err
}
