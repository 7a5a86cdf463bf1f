package report

import (
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// headline sums a run up on one screen: each engine against the recipe and against mattn at its best.
type headline struct {
	Heading string
	Table   display.Table
	Notes   []string
}

// rival is a column of ratios.
type rival struct {
	label string
	find  func(stats.Ranking) (stats.Entry, bool)
}

var (
	recipeRival = rival{"vs recipe", func(r stats.Ranking) (stats.Entry, bool) {
		return r.Best(func(e stats.Entry) bool { return e.Family() == target.Baseline })
	}}
	mattnRival = rival{"vs mattn", mattnAtItsBest}
	peerRival  = rival{"vs peer", func(r stats.Ranking) (stats.Entry, bool) {
		return r.Best(func(e stats.Entry) bool { return isGoPeer(e.Target) })
	}}
)

// mattnAtItsBest is the case's baseline, where the case chose that among mattn's set-ups.
func mattnAtItsBest(r stats.Ranking) (stats.Entry, bool) {
	if slices.Equal(r.Case.Baselines, []string{target.Mattn, target.MattnCached}) {
		return r.Find(r.Case.Baseline)
	}
	return r.Best(func(e stats.Entry) bool { return e.Family() == target.Mattn || e.Family() == target.MattnCached })
}

// newHeadline has a row for each operation that Litepace ran, in the cases that mattn-cached was asked to run.
func newHeadline(rankings []stats.Ranking) headline {
	rankings = slices.DeleteFunc(slices.Clone(rankings), func(r stats.Ranking) bool {
		_, ran := r.Best(func(e stats.Entry) bool { return isLitepace(e.Target) })
		return !ran || !slices.ContainsFunc(r.Case.Targets, func(t results.Target) bool { return familyOf(t) == target.MattnCached })
	})
	h := headline{Heading: "Litepace's calls or rows a second, against the recipe and against mattn at its best"}
	rivals := []rival{recipeRival, mattnRival}
	note := "The recipe is mattn/go-sqlite3, tuned for a server. At its best it also reuses statements, " +
		"by preparing them or by _stmt_cache_size, whichever is faster."
	if !recipeRival.ranIn(rankings) && !mattnRival.ranIn(rankings) {
		h.Heading, rivals = "Litepace's calls or rows a second, against the fastest peer that ran", []rival{peerRival}
		note = "Neither the recipe nor mattn was measured."
	}
	h.Table, h.Notes = headlineTable(rankings, rivals), []string{note}
	if skipped := skippedFamilies(rankings); skipped != nil {
		h.Notes = append(h.Notes, "Skipped, since their workers were not built (cgo drivers need a C compiler): "+display.List(skipped)+".")
	}
	return h
}

func (v rival) ranIn(rankings []stats.Ranking) bool {
	return slices.ContainsFunc(rankings, func(r stats.Ranking) bool {
		_, ok := v.find(r)
		return ok
	})
}

func headlineTable(rankings []stats.Ranking, rivals []rival) display.Table {
	table := display.Table{Labels: 1, Header: []string{"case"}}
	for _, engine := range engines {
		table.Header = append(table.Header, engine.label)
		for _, v := range rivals {
			table.Header = append(table.Header, v.label)
		}
	}
	for _, r := range rankings {
		row := []string{r.Title()}
		for _, engine := range engines {
			row = append(row, engineCells(r, engine, rivals)...)
		}
		table.Add(row...)
	}
	return table.Compact()
}

// engineCells returns the engine's rate, and its ratio to each rival.
func engineCells(r stats.Ranking, engine engine, rivals []rival) []string {
	cells := slices.Repeat([]string{display.Absent}, 1+len(rivals))
	own, ok := engine.entry(r)
	if !ok {
		if _, failed := engine.failure(r); failed {
			cells[0] = string(results.Failed)
		}
		return cells
	}
	cells[0] = display.Number(own.Throughput.Center)
	for i, v := range rivals {
		if other, ok := v.find(r); ok {
			cells[1+i] = own.Versus(other.Summary).String()
		}
	}
	return cells
}

func skippedFamilies(rankings []stats.Ranking) (families []string) {
	for _, r := range rankings {
		for _, t := range r.Case.Targets {
			if t.Status == results.Skipped && !slices.Contains(families, familyOf(t)) {
				families = append(families, familyOf(t))
			}
		}
	}
	return families
}
