package loadgen

import (
	"context"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func atRate(t *testing.T, rate float64, clients int, each time.Duration) *Load {
	slow := scripted{call: func(context.Context, []sqlvalue.Value) (target.Answer, error) {
		time.Sleep(each)
		return target.Answer{}, nil
	}}
	job := Job{Groups: []Group{{Clients: clients, Rate: rate, Operations: []Operation{named("op", 1)}}}}
	l, err := New(job, slow, func(error) target.ErrorKind { return target.Other })
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestFixedRateLimitsTheCalls(t *testing.T) {
	l := atRate(t, 100, 4, 0)
	for round := range 2 {
		if sample := l.Round(t.Context(), round, 500*time.Millisecond)["op"].Sample; sample.Calls == 0 || sample.Calls > 50 || sample.Elapsed < 500*time.Millisecond {
			t.Errorf("%+v", sample)
		}
	}
}

func TestLatencyCountsFromWhenACallWasDue(t *testing.T) {
	// Calls are due every millisecond and take ten, so the last has waited for most of the round.
	if sample := atRate(t, 1000, 1, 10*time.Millisecond).Round(t.Context(), 1, 300*time.Millisecond)["op"].Sample; sample.Max < 250*time.Millisecond {
		t.Errorf("%+v", sample)
	}
}
