package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// verdicts say for each experiment what to use, and how sure that is.
func verdicts(run *results.Run) (lines []string) {
	var experiments grouping[string, stats.Ranking]
	for _, c := range run.Cases {
		c.Targets = slices.DeleteFunc(slices.Clone(c.Targets), isC)
		experiments.add(c.Experiment, stats.Overall(c))
	}
	for _, name := range experiments.keys {
		cases := experiments.values[name]
		if len(cases) == 1 {
			lines = append(lines, caseVerdict(cases[0]))
		} else {
			lines = append(lines, experimentVerdict(name, cases))
		}
	}
	return lines
}

func leadersOf(r stats.Ranking) []stats.Entry {
	return slices.DeleteFunc(slices.Clone(r.Ranked()), func(e stats.Entry) bool { return e.Place != 1 || e.Throughput.Center == 0 })
}

func namesOf(entries []stats.Entry) (names []string) {
	for _, e := range entries {
		names = append(names, e.Target.Name)
	}
	return names
}

func caseVerdict(r stats.Ranking) string {
	ranked, leaders, title := r.Ranked(), leadersOf(r), r.Case.Title()
	if len(ranked) == 0 || ranked[0].Throughput.Center == 0 {
		return fmt.Sprintf("For %s, there is no target to advise: none ran cleanly.", title)
	}
	first := ranked[0]
	name, speed := first.Target.Name, speedOf(r, first)
	switch {
	case len(ranked) == 1:
		return fmt.Sprintf("For %s, only %s could be ranked. It %s.", title, name, speed)
	case first.Place == 0:
		return fmt.Sprintf("For %s, %s looks fastest, but there were too few rounds to be sure. It %s.", title, name, speed)
	case len(leaders) > 1:
		verdict := fmt.Sprintf("For %s, use any of %s: the rounds cannot tell them apart. %s has the highest median. It %s.",
			title, display.Some(namesOf(leaders), 3), name, speed)
		// At a fixed rate all who keep up are tied, and differ only in latency.
		steadiest := slices.MinFunc(leaders, func(a, b stats.Entry) int { return cmp.Compare(a.P99, b.P99) })
		if steadiest.P99Versus(first.Summary).Significant {
			verdict += fmt.Sprintf(" The lowest p99 is that of %s, %s.", steadiest.Target.Name, display.Duration(steadiest.P99))
		}
		return verdict
	}
	return fmt.Sprintf("For %s, use %s. It %s. Its lead over the next, %s, is %s, which is more than chance.",
		title, name, speed, ranked[1].Target.Name, display.Ratio(first.Versus(ranked[1].Summary).Ratio))
}

// speedOf goes on from "it".
func speedOf(r stats.Ranking, e stats.Entry) string {
	speed := fmt.Sprintf("does %s %s", display.Number(e.Throughput.Center), r.Unit())
	if len(stats.Groups(r.Case)) > 1 {
		speed += " (the geometric mean of the groups of clients)"
	}
	baseline, ok := r.Find(r.Case.Baseline)
	if !ok || baseline.Target.Name == e.Target.Name || baseline.Throughput.Center == 0 {
		return speed
	}
	speed += fmt.Sprintf(", %s as many as %s", display.Ratio(e.Versus(baseline.Summary).Ratio), spelledOut(r.Case.Baseline))
	if low, high := e.RatioBounds(baseline.Summary); !math.IsInf(high, 1) {
		speed += fmt.Sprintf(" (%s to %s within the 95%% intervals)", display.Ratio(low), display.Ratio(high))
	}
	return speed
}

func spelledOut(name string) string {
	if name == target.Baseline {
		return "the recipe, which is mattn/go-sqlite3 as it is usually tuned"
	}
	return name
}

// experimentVerdict names the target that is first most often. A lone first place counts for more than a shared one.
func experimentVerdict(name string, cases []stats.Ranking) string {
	first, tied, decided := map[string]int{}, map[string]int{}, 0
	for _, r := range cases {
		if leaders := leadersOf(r); len(leaders) > 0 && len(r.Ranked()) > 1 {
			decided++
			for _, e := range leaders {
				if first[e.Target.Name]++; e.Tied {
					tied[e.Target.Name]++
				}
			}
		}
	}
	if decided == 0 {
		return fmt.Sprintf("For %s, there is no target to advise: a ranking takes two that ran cleanly, for four rounds.", name)
	}
	best := slices.MaxFunc(slices.Sorted(maps.Keys(first)), func(a, b string) int { return cmp.Or(first[a]-first[b], tied[b]-tied[a]) })
	record := fmt.Sprintf("of %s, it is %s", display.Count(decided, "ranked case"),
		tally([]string{"clearly fastest in %d", "tied for first in %d", "behind or absent in %d"}, first[best]-tied[best], tied[best], decided-first[best]))
	if 2*first[best] <= decided {
		return fmt.Sprintf("For %s, what to use depends on the case. The most often first is %s: %s.", name, best, record)
	}
	return fmt.Sprintf("For %s, use %s: %s.", name, best, record)
}

// scanFinding points to tune, since an index usually gains more than any driver.
func scanFinding(run *results.Run) string {
	var scans []string
	for _, c := range run.Cases {
		for _, op := range c.Operations {
			if len(op.Scans) == 0 {
				continue
			}
			table := slices.MaxFunc(slices.Sorted(maps.Keys(op.Scans)), func(a, b string) int { return cmp.Compare(op.Scans[a], op.Scans[b]) })
			if scan := fmt.Sprintf("%q scans %s (%s)", op.Name, table, display.Count(op.Scans[table], "row")); !slices.Contains(scans, scan) {
				scans = append(scans, scan)
			}
		}
	}
	if scans == nil {
		return ""
	}
	return "An index may gain more than any driver: " + display.Some(scans, 3) + ". Run litepace tune on this workload to find those that pay."
}
