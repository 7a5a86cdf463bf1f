package compare

import (
	"fmt"
	"math"
	"strings"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// Terminal lists the significant changes, and counts the rest.
func (d Diff) Terminal() string {
	var out strings.Builder
	for _, warning := range d.Warnings {
		out.WriteString(display.Wrap("Warning: ", warning))
	}
	for _, version := range d.Versions {
		out.WriteString(display.Wrap("Changed: ", version))
	}
	if out.Len() > 0 {
		out.WriteString("\n")
	}

	table := display.Table{Header: []string{"case", "operation", "target", "old/s", "new/s", "change", "p", "p99", "errors"}, Labels: 3}
	var faster, slower int
	for _, c := range d.Changes {
		switch {
		case c.Rate.Significant && c.Rate.Ratio > 1:
			faster++
		case c.Rate.Significant:
			slower++
		case !c.P99.Significant && !c.NewErrors():
			continue
		}
		errorCounts := ""
		if c.Old.ErrorCount()+c.New.ErrorCount() > 0 {
			errorCounts = fmt.Sprintf("%d → %d", c.Old.ErrorCount(), c.New.ErrorCount())
		}
		table.Add(c.Case, c.Operation, c.Target, display.Number(c.Old.Throughput.Center), display.Number(c.New.Throughput.Center),
			delta(c.Rate), fmt.Sprintf("%.3f", c.Rate.P), delta(c.P99), errorCounts)
	}
	if table.Rows != nil {
		out.WriteString(table.Compact().Terminal() + "\n")
	}

	summary := fmt.Sprintf("Throughput of %s: %d faster, %d slower, %d with no significant change (~).",
		display.Count(len(d.Changes), "operation"), faster, slower, len(d.Changes)-faster-slower)
	if n := d.undecidable(); n > 0 {
		summary += fmt.Sprintf(" Of those, %d had too few rounds to show one.", n)
	}
	out.WriteString(display.Wrap("", summary))
	for _, broken := range d.Broken {
		out.WriteString(display.Wrap("", broken))
	}
	if d.OnlyOld != nil {
		out.WriteString(display.Wrap("", "Only in the old run: "+display.Some(d.OnlyOld, 3)+"."))
	}
	if d.OnlyNew != nil {
		out.WriteString(display.Wrap("", "Only in the new run: "+display.Some(d.OnlyNew, 3)+"."))
	}
	return out.String()
}

func delta(c stats.Comparison) string {
	switch {
	case !c.Significant:
		return "~"
	case math.IsInf(c.Ratio, 0) || math.IsNaN(c.Ratio):
		return "from 0"
	default:
		return fmt.Sprintf("%+.1f%%", 100*(c.Ratio-1))
	}
}
