package report

import (
	"cmp"
	"slices"

	"github.com/litepace/litepace/tool/internal/display"
	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/stats"
	"github.com/litepace/litepace/tool/internal/target"
)

// isC reports whether t is the C program, which is a limit to approach and no driver to choose.
func isC(t results.Target) bool { return cmp.Or(t.Family, t.Name) == target.C }

func isGoPeer(t results.Target) bool {
	return !isLitepace(t) && !isC(t) && t.Driver.SQLiteVersion != ""
}

// limitTable sets Litepace beside the best Go peer and the best of C, in each case that C was asked to run.
func limitTable(rankings []stats.Ranking) display.Table {
	table := display.Table{Labels: 2, Header: []string{"case", "best Go peer", "Litepace", "vs that peer", "vs C"}}
	for _, r := range rankings {
		own, ok := ownEntry(r)
		if !ok || !slices.ContainsFunc(r.Case.Targets, isC) {
			continue
		}
		versus := func(wanted func(results.Target) bool) (name, ratio string) {
			if best, ok := r.Best(func(e stats.Entry) bool { return wanted(e.Target) }); ok {
				return best.Target.Name, own.Versus(best.Summary).String()
			}
			return display.Absent, display.Absent
		}
		peer, toPeer := versus(isGoPeer)
		_, toC := versus(isC)
		table.Add(r.Title(), peer, display.Number(own.Throughput.Center)+" "+r.Unit(), toPeer, toC)
	}
	return table
}
