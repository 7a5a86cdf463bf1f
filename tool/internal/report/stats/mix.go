package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
)

// Mix sums up, round by round, the samples of the operations that one group of clients chooses among.
func Mix(samples map[string][]results.Sample, ops []results.Operation) []results.Sample {
	sums := make([]results.Sample, len(samples[ops[0].Name]))
	for round := range sums {
		sum := &sums[round]
		var parts []results.Sample
		for _, op := range ops {
			if round >= len(samples[op.Name]) {
				continue
			}
			s := samples[op.Name][round]
			parts = append(parts, s)
			sum.Calls, sum.Elapsed, sum.Max = sum.Calls+s.Calls, max(sum.Elapsed, s.Elapsed), max(sum.Max, s.Max)
			for kind, failure := range s.Errors {
				failure.Example = op.Name + ": " + failure.Example
				sum.Errors = results.AddFailure(sum.Errors, kind, failure)
			}
		}
		sum.P50, sum.P99 = parts[0].MixP50, parts[0].MixP99
		if sum.P50 == 0 {
			sum.P50, sum.P99 = estimate(parts, 0.5), estimate(parts, 0.99)
		}
	}
	return sums
}

// estimate is for older results, which have the percentiles of each operation but not of all calls.
// Each call counts with the nearest figure that is known of its operation.
func estimate(parts []results.Sample, quantile float64) time.Duration {
	calls, total := map[time.Duration]float64{}, 0.0
	for _, s := range parts {
		if n := float64(max(s.Calls, 1)); s.P50 > 0 {
			calls[s.P50] += 0.745 * n
			calls[s.P99] += 0.25 * n
			calls[max(s.Max, s.P99)] += 0.005 * n
			total += n
		}
	}
	seen := 0.0
	for _, latency := range slices.Sorted(maps.Keys(calls)) {
		if seen += calls[latency]; seen >= quantile*total {
			return latency
		}
	}
	return 0
}

// Groups returns the operations of each group of clients. One of no known group stands alone.
func Groups(c results.Case) (groups [][]results.Operation) {
	for _, op := range c.Operations {
		if i := slices.IndexFunc(groups, func(g []results.Operation) bool { return g[0].Group == op.Group }); i >= 0 && op.Group != 0 {
			groups[i] = append(groups[i], op)
		} else {
			groups = append(groups, []results.Operation{op})
		}
	}
	return groups
}

// Overall ranks the targets for a whole case, by its calls a second. With several groups of
// clients it takes the geometric mean of theirs, so that starving one does not pay.
func Overall(c results.Case) Ranking {
	if len(c.Operations) == 1 {
		return Rank(c, c.Operations[0])
	}
	groups, all := Groups(c), results.Operation{Name: "\x00all"}
	c.Targets = slices.Clone(c.Targets)
	for i, t := range c.Targets {
		if !t.Status.HasSamples() {
			continue
		}
		sums := Mix(t.Samples, groups[0])
		if len(groups) > 1 {
			sums = geometricMean(t.Samples, groups)
		}
		c.Targets[i].Samples = maps.Clone(t.Samples)
		c.Targets[i].Samples[all.Name] = sums
	}
	return Rank(c, all)
}

// geometricMean has the latencies of the slowest group.
func geometricMean(samples map[string][]results.Sample, groups [][]results.Operation) []results.Sample {
	const period = 1000 * time.Second // long enough for a count of calls to hold a low rate
	var mixes [][]results.Sample
	for _, ops := range groups {
		mixes = append(mixes, Mix(samples, ops))
	}
	means := make([]results.Sample, len(slices.MinFunc(mixes, func(a, b []results.Sample) int { return cmp.Compare(len(a), len(b)) })))
	for round := range means {
		mean, logs := &means[round], 0.0
		for _, mix := range mixes {
			s := mix[round]
			logs += math.Log(float64(max(s.Calls, 1)) / s.Elapsed.Seconds())
			mean.P50, mean.P99 = max(mean.P50, s.P50), max(mean.P99, s.P99)
		}
		mean.Calls, mean.Elapsed = int64(math.Exp(logs/float64(len(mixes)))*period.Seconds()), period
	}
	return means
}
