package loadgen

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// scripted is a target whose every call is one function. Most tests run it on
// synctest's clock, where every figure has an exact right value.
type scripted struct {
	target.DB
	call target.Call
}

func (s scripted) Bind(int, target.Statement) (target.Call, error) { return s.call, nil }

func newLoad(t testing.TB, clients int, call target.Call, operations ...Operation) *Load {
	t.Helper()
	job := Job{Groups: []Group{{Clients: clients, Operations: operations}}}
	l, err := New(job, scripted{call: call}, func(error) target.ErrorKind { return target.Busy })
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func named(name string, weight int, args ...generate.Spec) Operation {
	return Operation{Name: name, Weight: weight, Repeats: 1, Args: args}
}

func taking(d time.Duration) target.Call {
	return func(context.Context, []sqlvalue.Value) (target.Answer, error) {
		time.Sleep(d)
		return target.Answer{Rows: 1}, nil
	}
}

func TestSlowCallsAreNotRoundedToTheRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad(t, 1, taking(400*time.Millisecond), named("op", 1))
		for round := range 2 {
			got := l.Round(t.Context(), round, time.Second)["op"]
			if s := got.Sample; s.Calls != 3 || s.Elapsed != 1200*time.Millisecond || got.Acknowledged != 3 {
				t.Errorf("round %d: %+v", round, got)
			}
		}
	})
}

func TestStarvedClientShowsInTheMaximum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starved atomic.Bool
		l := newLoad(t, 5, func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
			if !starved.Swap(true) {
				return taking(3*time.Second)(ctx, args)
			}
			return taking(time.Millisecond)(ctx, args)
		}, named("op", 1))

		got := l.Round(t.Context(), 1, time.Second)["op"]

		s := got.Sample
		if s.Max != 3*time.Second || (s.P99-time.Millisecond).Abs() > 10*time.Microsecond {
			t.Errorf("max %v, p99 %v", s.Max, s.P99)
		}
		if s.Calls != 4*999+1 || s.Elapsed != time.Second || got.Acknowledged != 4001 {
			t.Errorf("%+v", got)
		}
	})
}

func TestHungCallIsCancelledAndInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad(t, 2, func(ctx context.Context, _ []sqlvalue.Value) (target.Answer, error) {
			<-ctx.Done()
			return target.Answer{}, ctx.Err()
		}, named("op", 1))
		got := l.Round(t.Context(), 1, time.Second)["op"]
		if s := got.Sample; s.Errors[target.Timeout].Count != 2 || got.InDoubt != 2 || s.Max != time.Second+Grace {
			t.Errorf("%+v", got)
		}
	})
}

func TestFailedCallIsNotThroughput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad(t, 2, func(context.Context, []sqlvalue.Value) (target.Answer, error) {
			time.Sleep(100 * time.Millisecond)
			return target.Answer{Rows: 1}, errors.New("locked")
		}, named("op", 1))
		got := l.Round(t.Context(), 1, time.Second)["op"]
		busy := got.Sample.Errors[target.Busy]
		if busy.Count != 20 || busy.Example != "locked" || got.Sample.Calls != 0 || got.Sample.P50 != 0 || got.Acknowledged != 0 {
			t.Errorf("%+v", got)
		}
	})
}

func TestWeightsSetTheMix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := newLoad(t, 10, taking(time.Millisecond), named("often", 9), named("seldom", 1)).Round(t.Context(), 1, time.Second)
		if share := float64(got["seldom"].Acknowledged) / 10_000; math.Abs(share-0.1) > 0.01 {
			t.Errorf("a weight of 1 in 10 got a share of %v", share)
		}
	})
}

func echo(_ context.Context, args []sqlvalue.Value) (target.Answer, error) {
	return target.Answer{Rows: 1, Sum: args[0].Digest()}, nil
}

var anyID = generate.Spec{Int: []int64{1, 1e9}}

func checkedOperation(args ...generate.Spec) Operation {
	op := named("op", 1, args...)
	op.Check = Check{Count: true, Key: true, Want: target.Answer{Rows: 1}}
	return op
}

func TestLoopDoesNotAllocate(t *testing.T) {
	c := newLoad(t, 1, echo, checkedOperation(generate.Spec{UUID: "v7"}, anyID)).groups[0].clients[0]
	c.source.Seed(1, 1, 1)
	ctx := t.Context()
	if n := testing.AllocsPerRun(20, func() { c.run(ctx, time.Now(), time.Millisecond) }); n != 0 || c.tasks[0].acknowledged == 0 {
		t.Errorf("%v allocations a round, in %d calls", n, c.tasks[0].acknowledged)
	}
}

// BenchmarkLoop reports the engine's own cost for each lookup by id.
func BenchmarkLoop(b *testing.B) {
	l := newLoad(b, 1, echo, checkedOperation(anyID))
	var calls int64
	for b.Loop() {
		calls += l.Round(b.Context(), 1, 100*time.Millisecond)["op"].Acknowledged
	}
	b.ReportMetric(float64(b.Elapsed())/float64(calls), "ns/op")
}
