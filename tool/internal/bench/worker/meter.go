package worker

import (
	"context"

	"github.com/litepace/litepace/tool/internal/bench/load"
	"github.com/litepace/litepace/tool/internal/bench/protocol"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

// meteredRound runs a round, and adds what the target counted during it. That
// takes a case with one operation, since counters cannot tell several apart.
func (s *server) meteredRound(ctx context.Context, request *protocol.Round) (map[string]load.Outcome, error) {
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
	return map[string]load.Outcome{op.Name: outcome}, err
}
