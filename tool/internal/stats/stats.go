// Package stats sums up the rounds of an operation, assuming no distribution.
package stats

import (
	"time"

	"golang.org/x/perf/benchmath"

	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/target"
)

// Confidence is the level of every interval.
const Confidence = 0.95

// Summary is one operation on one target, over all rounds.
type Summary struct {
	// Throughput is the median of the rounds' rates, per second, with a batch
	// counted by its rows. Its bounds are infinite with fewer than six rounds.
	Throughput benchmath.Summary
	// P50 and P99 are medians over the rounds in which a call succeeded, or zero.
	P50, P99 time.Duration
	// Max is the longest wait in any round.
	Max    time.Duration
	Errors map[target.ErrorKind]results.Failure

	rates *benchmath.Sample
}

// Summarize sums up samples of op, of which there must be at least one.
func Summarize(op results.Operation, samples []results.Sample) Summary {
	var s Summary
	var rates, p50s, p99s []float64
	for _, sample := range samples {
		rates = append(rates, float64(sample.Calls)*float64(max(op.Batch, 1))/sample.Elapsed.Seconds())
		if sample.P50 > 0 {
			p50s, p99s = append(p50s, float64(sample.P50)), append(p99s, float64(sample.P99))
		}
		s.Max = max(s.Max, sample.Max)
		for kind, failure := range sample.Errors {
			s.Errors = results.AddFailure(s.Errors, kind, failure)
		}
	}
	s.rates = newSample(rates)
	s.Throughput = benchmath.AssumeNothing.Summary(s.rates, Confidence)
	s.P50, s.P99 = median(p50s), median(p99s)
	return s
}

// ErrorCount counts the errors of all kinds.
func (s Summary) ErrorCount() (count int64) {
	for _, failure := range s.Errors {
		count += failure.Count
	}
	return count
}

// Differs reports whether a Mann-Whitney test tells the two throughputs apart.
func (s Summary) Differs(other Summary) bool {
	comparison := benchmath.AssumeNothing.Compare(s.rates, other.rates)
	return comparison.P <= comparison.Alpha
}

func newSample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(values, &benchmath.DefaultThresholds)
}

func median(nanoseconds []float64) time.Duration {
	if len(nanoseconds) == 0 {
		return 0
	}
	return time.Duration(benchmath.AssumeNothing.Summary(newSample(nanoseconds), Confidence).Center)
}
