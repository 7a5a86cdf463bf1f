package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// largestListedGroup is the most operations of one group that each get a ranking. Their
// weights tie their rates together, so more rankings would only repeat one another.
const largestListedGroup = 4

// withMixes returns c with each larger group's operations summed up as one, and those operations.
func withMixes(c results.Case) (_ results.Case, parts []results.Operation) {
	var groups grouping[int, results.Operation]
	for _, op := range c.Operations {
		groups.add(op.Group, op)
	}
	c.Operations, c.Targets = nil, slices.Clone(c.Targets)
	for _, number := range groups.keys {
		ops := groups.values[number]
		if number == 0 || len(ops) <= largestListedGroup {
			c.Operations = append(c.Operations, ops...)
			continue
		}
		mix := results.Operation{Name: fmt.Sprintf("mix of %d operations", len(ops)), Clients: ops[0].Clients, ReadOnly: true}
		if len(groups.keys) > 1 {
			mix.Name += fmt.Sprint(" in group ", number)
		}
		for _, op := range ops {
			mix.ReadOnly = mix.ReadOnly && op.ReadOnly
			mix.SQL += op.SQL + ";\n"
			mix.EngineCost += op.EngineCost / time.Duration(len(ops))
		}
		for i, t := range c.Targets {
			if t.Status.HasSamples() {
				c.Targets[i].Samples = withSum(t.Samples, ops, mix.Name)
			}
		}
		c.Operations, parts = append(c.Operations, mix), append(parts, ops...)
	}
	return c, parts
}

// withSum replaces the samples of ops by their sum, whose latencies are those of the slowest.
func withSum(samples map[string][]results.Sample, ops []results.Operation, name string) map[string][]results.Sample {
	samples = maps.Clone(samples)
	sums := make([]results.Sample, len(samples[ops[0].Name]))
	for _, op := range ops {
		for round, s := range samples[op.Name][:min(len(sums), len(samples[op.Name]))] {
			sum := &sums[round]
			sum.Calls, sum.Elapsed = sum.Calls+s.Calls, max(sum.Elapsed, s.Elapsed)
			sum.P50, sum.P99, sum.Max = max(sum.P50, s.P50), max(sum.P99, s.P99), max(sum.Max, s.Max)
			for kind, failure := range s.Errors {
				failure.Example = op.Name + ": " + failure.Example
				sum.Errors = results.AddFailure(sum.Errors, kind, failure)
			}
		}
		delete(samples, op.Name)
	}
	samples[name] = sums
	return samples
}

// partsTable shows the operations of the mixes on Litepace's fastest target, or else the fastest of all, and on the baseline.
func partsTable(c results.Case, parts []results.Operation) (table display.Table) {
	var shown string
	for _, op := range parts {
		r := stats.Rank(c, op)
		if shown == "" && len(r.Ranked()) > 0 {
			shown = r.Ranked()[0].Target.Name
			if own, ok := r.Best(func(e stats.Entry) bool { return isLitepace(e.Target) }); ok {
				shown = own.Target.Name
			}
			table = display.Table{Labels: 1, Header: []string{"on " + shown, "a second", "p50", "p99", "errors", "p50 of " + c.Baseline, "its p99"}}
		}
		e, ok := r.Find(shown)
		if !ok {
			continue
		}
		var baseline stats.Entry
		if shown != c.Baseline {
			baseline, _ = r.Find(c.Baseline)
		}
		table.Add(op.Name, display.Number(e.Throughput.Center), display.Duration(e.P50), display.Duration(e.P99),
			display.Number(float64(e.ErrorCount())), display.Duration(baseline.P50), display.Duration(baseline.P99))
	}
	return table.Compact()
}
