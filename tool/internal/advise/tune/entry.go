package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// keepsUp is the share of a fixed rate's calls that a candidate must get through.
const keepsUp = 0.9

// Entry is what a candidate did in one heat.
type Entry struct {
	Candidate
	Result results.Target
	// P99 is that of its slowest operation.
	P99 time.Duration
	// Fault says why its figures do not count, if so.
	Fault string
	// Miss says which limit it does not keep, if any.
	Miss string

	// speeds has a figure for each round, of which more is better.
	speeds []float64
	// strain is how many times over its tightest limit it is.
	strain float64
}

// Rounds counts those that it ran.
func (e Entry) Rounds() int { return len(e.speeds) }

// Versus compares the speed of two entries of one heat. Both must have run a round.
func (e Entry) Versus(other Entry) Ratio { return ratioOf(e.speeds, other.speeds) }

func (e Entry) qualifies() bool { return e.Fault == "" && e.Miss == "" }

// improvesOn reports whether e is to be preferred: by its limits first, and only then by its speed.
func (e Entry) improvesOn(other Entry) bool {
	switch {
	case e.Fault != "" || other.Fault != "":
		return e.Fault == ""
	case e.Miss != "" || other.Miss != "":
		return e.Miss == "" || other.Miss != "" && e.strain*worthwhile <= other.strain
	}
	return e.Versus(other).Faster()
}

// outclasses reports whether other can be dropped without any more rounds.
func (e Entry) outclasses(other Entry) bool {
	return e.Fault == "" && other.Versus(e).clearLoss() && (e.Miss == "" || e.strain <= other.strain)
}

// ahead orders entries by their medians, however close these are.
func ahead(a, b Entry) int {
	switch {
	case a.Fault != "" || b.Fault != "":
		return cmp.Compare(min(len(a.Fault), 1), min(len(b.Fault), 1))
	case max(a.strain, 1) != max(b.strain, 1):
		return cmp.Compare(a.strain, b.strain)
	}
	return cmp.Compare(1, a.Versus(b).Median)
}

// judge turns samples into entries.
type judge struct {
	groups []plan.Group
	maxP99 time.Duration
}

// byLatency says that every group has a fixed rate, so that all who keep up have the same throughput.
func (j judge) byLatency() bool {
	return !slices.ContainsFunc(j.groups, func(g plan.Group) bool { return g.Rate == 0 })
}

func (j judge) entry(c Candidate, result results.Target) Entry {
	e := Entry{Candidate: c, Result: result}
	if result.Status != results.Measured {
		e.Fault = fmt.Sprintf("%s: %s", result.Status, result.Reason)
		return e
	}
	for round := range result.Samples[j.groups[0].Operations[0].Name] {
		e.speeds = append(e.speeds, j.speed(result, round))
	}
	if e.Rounds() == 0 {
		return e
	}
	limit := func(strain float64, format string, args ...any) {
		if strain > max(e.strain, 1) {
			e.Miss = fmt.Sprintf(format, args...)
		}
		e.strain = max(e.strain, strain)
	}
	for _, group := range j.groups {
		var done, due float64
		for _, op := range group.Operations {
			samples := result.Samples[op.Name]
			summary := stats.Summarize(results.Operation{}, samples)
			e.P99, e.Fault = max(e.P99, summary.P99), cmp.Or(e.Fault, faultOf(op.Name, summary))
			if j.maxP99 > 0 {
				limit(float64(summary.P99)/float64(j.maxP99), "%q has a p99 of %s", op.Name, display.Duration(summary.P99))
			}
			due = 0
			for _, sample := range samples {
				done += float64(sample.Calls + sample.Errors[target.Constraint].Count)
				due += math.Floor(group.Rate * sample.Elapsed.Seconds())
			}
		}
		limit(keepsUp*due/max(done, 1), "it makes only %s of the %s calls a second that are due",
			display.Percent(done/max(due, 1)), display.Number(group.Rate))
	}
	return e
}

// faultOf excuses broken constraints, which are the workload's doing, as long as some calls succeed.
func faultOf(operation string, summary stats.Summary) string {
	for _, kind := range slices.Sorted(maps.Keys(summary.Errors)) {
		if failure := summary.Errors[kind]; kind != target.Constraint || summary.P99 == 0 {
			return fmt.Sprintf("%q had %s: %s", operation, display.Count(failure.Count, "error"), failure.Example)
		}
	}
	return ""
}

// speed is the geometric mean of the closed-loop groups' rates, so that starving a few writers for
// many readers does not pay. Without such a group, it is the inverse of the highest p99.
func (j judge) speed(result results.Target, round int) float64 {
	var logs, closed float64
	highest := time.Nanosecond
	for _, group := range j.groups {
		var calls int64
		var elapsed time.Duration
		for _, op := range group.Operations {
			sample := result.Samples[op.Name][round]
			calls, elapsed, highest = calls+sample.Calls, sample.Elapsed, max(highest, sample.P99)
		}
		if group.Rate == 0 {
			logs, closed = logs+math.Log(float64(max(calls, 1))/max(elapsed, 1).Seconds()), closed+1
		}
	}
	if closed == 0 {
		return 1 / highest.Seconds()
	}
	return math.Exp(logs / closed)
}
