package loadgen

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func roundOf(t *testing.T, job Job, clients int, call target.Call) Outcome {
	t.Helper()
	job.Groups = []Group{{Clients: clients, Operations: []Operation{named("op", 1)}}}
	l, err := New(job, scripted{call: call}, func(error) target.ErrorKind { return target.Other })
	if err != nil {
		t.Fatal(err)
	}
	return l.Round(t.Context(), 1, time.Second)["op"]
}

func TestCountedRoundEndsWithItsLastCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if s := roundOf(t, Job{Calls: 10}, 3, taking(time.Millisecond)).Sample; s.Calls != 10 || s.Elapsed != 4*time.Millisecond {
			t.Errorf("%+v", s)
		}
		if s := roundOf(t, Job{Calls: 1000}, 2, taking(400*time.Millisecond)).Sample; s.Calls != 6 || s.Elapsed != 1200*time.Millisecond {
			t.Errorf("when the time is up first: %+v", s)
		}
	})
}

func TestCutOffCancelsTheQueueAndBlamesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connection := make(chan struct{}, 1)
		start := time.Now()
		s := roundOf(t, Job{CutOff: true}, 100, func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
			select {
			case connection <- struct{}{}:
			case <-ctx.Done():
				return target.Answer{}, ctx.Err()
			}
			defer func() { <-connection }()
			return taking(300*time.Millisecond)(ctx, args)
		}).Sample
		// In fake time the cancelled clients stop in the same instant as the fourth call, which may then not count.
		if s.Calls < 3 || s.Calls > 4 || s.Elapsed != 1200*time.Millisecond || s.Errors != nil || s.P50 != 0 || time.Since(start) > 2*time.Second {
			t.Errorf("after %v: %+v", time.Since(start), s)
		}
	})
}

func TestAMixHasThePercentilesOfAllCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		call := func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
			return taking(time.Duration(1+299*len(args))*time.Millisecond)(ctx, args)
		}
		l := newLoad(t, 1, call, named("usual", 96), named("rare", 4, generate.Spec{Null: true}))
		s := l.Round(t.Context(), 1, time.Minute)["rare"].Sample
		if s.P50 != 300*time.Millisecond || s.MixP50.Round(100*time.Microsecond) != time.Millisecond || s.MixP99 != 300*time.Millisecond {
			t.Errorf("%+v", s)
		}
	})
}
