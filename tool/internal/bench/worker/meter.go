package worker

import (
	"context"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// meteredRound runs a round, and adds what the target counted during it. That
// takes a case with one operation, since counters cannot tell several apart.
func (s *server) meteredRound(ctx context.Context, request *Round) (map[string]loadgen.Outcome, error) {
	meter, ok := s.db.(target.Meter)
	if !ok || len(s.operations) > 1 {
		return s.load.Round(ctx, request.Number, request.Duration), nil
	}
	before, err := meter.Totals(ctx)
	if err != nil {
		return nil, err
	}
	op := s.operations[0]
	outcome := s.load.Round(ctx, request.Number, request.Duration)[op.Name]
	after, err := meter.Totals(ctx)
	if done := float64(outcome.Sample.Calls) * float64(op.Repeats); done > 0 {
		outcome.Sample.Metrics = map[string]results.Metric{}
		for counter, total := range after {
			outcome.Sample.Metrics[counter.Name] = results.Metric{Value: (total - before[counter]) / done, Unit: counter.Unit}
		}
	}
	return map[string]loadgen.Outcome{op.Name: outcome}, err
}
