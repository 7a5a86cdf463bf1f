// Package stats sums up the rounds of an operation, assuming no distribution.
package stats

import (
	"math"
	"time"

	"github.com/aclements/go-moremath/mathx"
	"golang.org/x/perf/benchmath"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Confidence is the level of every interval.
const Confidence = 0.95

// NoisySpread is the [Summary.Spread] past which a figure is called noisy.
const NoisySpread = 0.10

// Summary is one operation on one target, over all rounds.
type Summary struct {
	// Throughput is the median of the rounds' rates, per second, with a batch
	// counted by its rows. Its bounds are infinite with fewer than six rounds.
	// It is zero only if no call succeeded.
	Throughput benchmath.Summary
	// P50 and P99 are medians over the rounds in which a call succeeded, or zero.
	P50, P99 time.Duration
	// Max is the longest wait in any round.
	Max    time.Duration
	Errors map[target.ErrorKind]results.Failure
	// Allocations and Metrics are medians over the rounds that have them. They count a batch by its rows too.
	Allocations *results.Allocations
	Metrics     map[string]results.Metric

	rates, p99s *benchmath.Sample
}

// Summarize sums up samples of op, of which there must be at least one.
func Summarize(op results.Operation, samples []results.Sample) Summary {
	var s Summary
	var rates, p50s, p99s []float64
	for _, sample := range samples {
		rates = append(rates, Rate(op, sample))
		if sample.P50 > 0 {
			p50s, p99s = append(p50s, float64(sample.P50)), append(p99s, float64(sample.P99))
		}
		s.Max = max(s.Max, sample.Max)
		for kind, failure := range sample.Errors {
			s.Errors = results.AddFailure(s.Errors, kind, failure)
		}
	}
	s.rates, s.p99s = newSample(rates), newSample(p99s)
	s.Throughput = benchmath.AssumeNothing.Summary(s.rates, Confidence)
	if s.Throughput.Center == 0 {
		s.Throughput.Center = rareRate(op, samples)
		s.Throughput.Hi = max(s.Throughput.Hi, s.Throughput.Center)
	}
	s.P50, s.P99 = time.Duration(median(p50s)), time.Duration(median(p99s))
	s.Allocations, s.Metrics = medianAllocations(op, samples), medianMetrics(samples)
	return s
}

// rareRate is the rate over all rounds together, for an operation that ended no call in most of them.
// A round with a latency but no count had a call that succeeded after the round's end.
func rareRate(op results.Operation, samples []results.Sample) float64 {
	var all results.Sample
	for _, s := range samples {
		if s.Calls == 0 && s.P50 > 0 {
			s.Calls, s.Elapsed = 1, max(s.Elapsed, s.P50)
		}
		all.Calls, all.Elapsed = all.Calls+s.Calls, all.Elapsed+s.Elapsed
	}
	if all.Calls == 0 {
		return 0
	}
	return Rate(op, all)
}

// Rate is the throughput of one round, per second, with a batch counted by its rows.
func Rate(op results.Operation, sample results.Sample) float64 {
	return float64(sample.Calls) * float64(max(op.Batch, 1)) / sample.Elapsed.Seconds()
}

// Allocations returns those of one round, if it has any, for a call or for each row of a batch.
func Allocations(op results.Operation, sample results.Sample) *results.Allocations {
	if sample.Allocations == nil {
		return nil
	}
	rows := float64(max(op.Batch, 1))
	return &results.Allocations{Bytes: sample.Allocations.Bytes / rows, Objects: sample.Allocations.Objects / rows}
}

// Rounds counts the samples.
func (s Summary) Rounds() int { return len(s.rates.Values) }

// Spread is how far the interval reaches from the median, as a fraction of it.
// There is none with too few rounds, or with a median of zero.
func (s Summary) Spread() (spread float64, ok bool) {
	t := s.Throughput
	if t.Center == 0 || math.IsInf(t.Lo, 0) || math.IsInf(t.Hi, 0) {
		return 0, false
	}
	return max(t.Hi-t.Center, t.Center-t.Lo) / t.Center, true
}

// ErrorCount counts the errors of all kinds.
func (s Summary) ErrorCount() (count int64) {
	for _, failure := range s.Errors {
		count += failure.Count
	}
	return count
}

// Comparison sets one median against another.
type Comparison struct {
	// Ratio is not finite if the other median is zero.
	Ratio float64
	// P is the p-value of a Mann-Whitney test, and Significant says that it is at most 5%.
	P           float64
	Significant bool
	// TooFew says that no outcome of so few rounds could have been significant.
	TooFew bool
}

// String spells the ratio, after a ~ if the rounds cannot tell it from 1.
func (c Comparison) String() string {
	ratio := display.Ratio(c.Ratio)
	if c.Significant || ratio == display.Absent {
		return ratio
	}
	return "~" + ratio
}

// Versus compares the throughput with another.
func (s Summary) Versus(other Summary) Comparison {
	c := compare(s.rates, other.rates)
	c.Ratio = s.Throughput.Center / other.Throughput.Center
	return c
}

// P99Versus compares the 99th percentile of latency with another.
func (s Summary) P99Versus(other Summary) Comparison { return compare(s.p99s, other.p99s) }

// Differs reports whether the two throughputs can be told apart.
func (s Summary) Differs(other Summary) bool { return s.Versus(other).Significant }

func compare(a, b *benchmath.Sample) Comparison {
	test := benchmath.AssumeNothing.Compare(a, b)
	return Comparison{
		Ratio: median(a.Values) / median(b.Values),
		P:     test.P, Significant: test.P <= test.Alpha, TooFew: tooFew(len(a.Values), len(b.Values)),
	}
}

// tooFew goes by the smallest p-value: that of the two orders in which the samples do not overlap.
func tooFew(n, m int) bool {
	return 2/mathx.Choose(n+m, n) > benchmath.DefaultThresholds.CompareAlpha
}

// RatioBounds returns the least and the most that the throughput can be, as a
// multiple of the other's, with both medians anywhere in their intervals.
func (s Summary) RatioBounds(other Summary) (low, high float64) {
	if math.IsInf(s.Throughput.Hi, 0) || math.IsInf(other.Throughput.Hi, 0) || other.Throughput.Lo <= 0 {
		return 0, math.Inf(1)
	}
	return s.Throughput.Lo / other.Throughput.Hi, s.Throughput.Hi / other.Throughput.Lo
}

func newSample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(values, &benchmath.DefaultThresholds)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return benchmath.AssumeNothing.Summary(newSample(values), Confidence).Center
}

func medianAllocations(op results.Operation, samples []results.Sample) *results.Allocations {
	var bytes, objects []float64
	for _, sample := range samples {
		if a := Allocations(op, sample); a != nil {
			bytes, objects = append(bytes, a.Bytes), append(objects, a.Objects)
		}
	}
	if bytes == nil {
		return nil
	}
	return &results.Allocations{Bytes: median(bytes), Objects: median(objects)}
}

func medianMetrics(samples []results.Sample) map[string]results.Metric {
	values, metrics := map[string][]float64{}, map[string]results.Metric{}
	for _, sample := range samples {
		for name, metric := range sample.Metrics {
			values[name], metrics[name] = append(values[name], metric.Value), metric
		}
	}
	for name, metric := range metrics {
		metrics[name] = results.Metric{Value: median(values[name]), Unit: metric.Unit}
	}
	return metrics
}
