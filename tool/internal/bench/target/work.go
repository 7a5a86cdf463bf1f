package target

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Work stands in for what a caller computes beside its queries. It is a number of steps,
// not a wait on the clock: a caller that loses its core has no less of it left.

// compute takes steps that each wait for the one before and touch no memory, so
// that they last as long in C as in Go.
//
//go:noinline
func compute(steps int64) (x uint64) {
	for range steps {
		x = sqlvalue.DigestInteger(int64(x))
	}
	return x
}

// stepsPerSecond goes by the quickest of many short trials, which is one that nothing disturbed.
var stepsPerSecond = sync.OnceValue(func() float64 {
	const trials, steps = 200, 50_000
	quickest := time.Hour
	for range trials {
		start := time.Now()
		runtime.KeepAlive(compute(steps))
		quickest = min(quickest, time.Since(start))
	}
	return steps / max(quickest, 1).Seconds()
})

// WorkSteps returns the work that keeps an undisturbed core busy for d. It
// calibrates once, so all targets that one process asks for get the same.
func WorkSteps(d time.Duration) int64 {
	if d == 0 {
		return 0
	}
	return int64(math.Ceil(d.Seconds() * stepsPerSecond()))
}

// WithWork returns db with each statement's Work done before each of its calls.
func WithWork(db DB) DB { return working{db} }

type working struct{ DB }

func (db working) Bind(client int, statement Statement) (Call, error) {
	call, err := db.DB.Bind(client, statement)
	if statement.Work == 0 {
		return call, err
	}
	return func(ctx context.Context, args []sqlvalue.Value) (Answer, error) {
		runtime.KeepAlive(compute(statement.Work))
		return call(ctx, args)
	}, err
}
