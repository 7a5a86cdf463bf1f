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
	groups := stats.Groups(c)
	c.Operations, c.Targets = nil, slices.Clone(c.Targets)
	for _, ops := range groups {
		if len(ops) <= largestListedGroup {
			c.Operations = append(c.Operations, ops...)
			continue
		}
		mix := results.Operation{Name: fmt.Sprintf("mix of %d operations", len(ops)), Clients: ops[0].Clients, ReadOnly: true}
		if len(groups) > 1 {
			mix.Name += fmt.Sprint(" in group ", ops[0].Group)
		}
		for _, op := range ops {
			mix.ReadOnly = mix.ReadOnly && op.ReadOnly
			mix.SQL += op.SQL + ";\n"
			mix.EngineCost += op.EngineCost / time.Duration(len(ops))
		}
		for i, t := range c.Targets {
			if t.Status.HasSamples() {
				c.Targets[i].Samples = maps.Clone(t.Samples)
				c.Targets[i].Samples[mix.Name] = stats.Mix(t.Samples, ops)
			}
		}
		c.Operations, parts = append(c.Operations, mix), append(parts, ops...)
	}
	return c, parts
}

// mixNote says where a mix's latencies come from.
func mixNote(c results.Case, parts []results.Operation) string {
	const more = " The CSV report has every operation on every target."
	for _, t := range c.Targets {
		if slices.ContainsFunc(t.Samples[parts[0].Name], func(s results.Sample) bool { return s.P50 > 0 && s.MixP50 == 0 }) {
			return "These results are from an older version, so a mix's latencies are estimated from those of its operations." + more
		}
	}
	return "A mix's rate and latencies are those of all its calls." + more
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
