package loadgen

import (
	"context"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// The quickest of a few short rounds is the one that nothing else disturbed.
const (
	costRounds   = 4
	costDuration = 2 * time.Millisecond
)

// Cost measures the engine's own time for one call of op: making the arguments,
// reading the clock, checking the answer and recording the latency.
func Cost(ctx context.Context, job Job, op Operation) (time.Duration, error) {
	alone := Job{Seed: job.Seed, Samples: job.Samples, Groups: []Group{{Clients: 1, Operations: []Operation{op}}}}
	l, err := New(alone, oracle{check: op.Check}, func(error) target.ErrorKind { return target.Other })
	if err != nil {
		return 0, err
	}
	var cost time.Duration
	for round := range costRounds {
		sample := l.Round(ctx, round, costDuration)[op.Name].Sample
		if each := sample.Elapsed / time.Duration(max(sample.Calls, 1)); round == 0 || each < cost {
			cost = each
		}
	}
	return cost, nil
}

// oracle is a target that does nothing but give the answer that is expected.
type oracle struct {
	target.DB
	check Check
}

func (o oracle) Bind(int, target.Statement) (target.Call, error) {
	return func(_ context.Context, args []sqlvalue.Value) (target.Answer, error) {
		answer := o.check.Want
		if o.check.Key {
			answer.Sum = uint64(answer.Rows) * args[0].Digest()
		}
		return answer, nil
	}, nil
}
