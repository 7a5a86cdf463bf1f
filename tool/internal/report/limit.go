package report

import (
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// isC reports whether t is the C program, which is a limit to approach and no driver to choose.
func isC(t results.Target) bool { return familyOf(t) == target.C }

func isGoPeer(t results.Target) bool {
	return !isLitepace(t) && !isC(t) && t.Driver.SQLiteVersion != ""
}

// limitTable sets each engine beside the best Go peer and the best of C, in each case that C was asked to run.
func limitTable(rankings []stats.Ranking) display.Table {
	table := display.Table{Labels: 2, Header: []string{"case", "best Go peer", "Litepace", "vs that peer", "vs C"}}
	for _, r := range rankings {
		if !slices.ContainsFunc(r.Case.Targets, isC) {
			continue
		}
		for _, engine := range engines {
			if own, ok := engine.entry(r); ok {
				peer, toPeer := versusBest(r, own, isGoPeer)
				_, toC := versusBest(r, own, isC)
				table.Add(r.Title()+engine.suffix, peer, display.Number(own.Throughput.Center)+" "+r.Unit(), toPeer, toC)
			}
		}
	}
	return table
}

func versusBest(r stats.Ranking, own stats.Entry, wanted func(results.Target) bool) (name, ratio string) {
	if best, ok := r.Best(func(e stats.Entry) bool { return wanted(e.Target) }); ok {
		return best.Target.Name, own.Versus(best.Summary).String()
	}
	return display.Absent, display.Absent
}
