package report

import (
	"fmt"
	"slices"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/claims"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// winnerFinding says who is fastest in an operation, and by how much.
func winnerFinding(r stats.Ranking) string {
	ranked := r.Ranked()
	if len(ranked) == 0 {
		return "No target could be ranked."
	}
	first := ranked[0]
	rate := display.Number(first.Throughput.Center) + " " + r.Unit()
	switch {
	case first.Throughput.Center == 0:
		return "No call succeeded."
	case len(ranked) == 1:
		return fmt.Sprintf("%s did %s.", first.Target.Name, rate)
	case first.Place == 0:
		return fmt.Sprintf("%s had the highest median, %s, in too few rounds to rank.", first.Target.Name, rate)
	}

	var leaders []string
	for _, e := range ranked {
		if e.Place == 1 {
			leaders = append(leaders, e.Target.Name)
		}
	}
	sentence := fmt.Sprintf("%s is fastest, at %s", first.Target.Name, rate)
	if first.Tied {
		sentence = fmt.Sprintf("%s are tied for first, at up to %s", display.Some(leaders, 3), rate)
	}
	var margins []string
	for i, e := range ranked[len(leaders):] {
		if (i == 0 || e.Target.Name == r.Case.Baseline) && e.Throughput.Center > 0 {
			margins = append(margins, first.Versus(e.Summary).String()+" "+e.Target.Name)
		}
	}
	if margins != nil {
		sentence += ": " + display.List(margins)
	}
	return sentence + "."
}

func claimTally(judged []claims.Claim) string {
	if len(judged) == 0 {
		return ""
	}
	count := map[claims.Verdict]int{}
	for _, c := range judged {
		count[c.Verdict]++
	}
	return fmt.Sprintf("Of %s, this run %s.", display.Count(len(judged), "published claim"),
		tally([]string{"reproduces %d", "does not reproduce %d", "is inconclusive on %d"},
			count[claims.Reproduced], count[claims.NotReproduced], count[claims.Inconclusive]))
}

// tally lists the phrases whose counts are not zero.
func tally(phrases []string, counts ...int) string {
	var parts []string
	for i, count := range counts {
		if count > 0 {
			parts = append(parts, fmt.Sprintf(phrases[i], count))
		}
	}
	return display.List(parts)
}

func errorFinding(rankings []stats.Ranking) string {
	var targets grouping[string, int64]
	var total int64
	for _, r := range rankings {
		for _, e := range r.Entries {
			if n := e.ErrorCount(); n > 0 {
				targets.add(e.Target.Name, n)
				total += n
			}
		}
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("%s failed, on %s. A target is not ranked where its calls fail, unless they only break a constraint now and then.", display.Count(total, "call"), display.Some(targets.keys, 4))
}

// statusFinding names the targets that lack a place in some case, by status.
func statusFinding(run *results.Run) string {
	var byStatus grouping[results.Status, string]
	for _, c := range run.Cases {
		for _, t := range c.Targets {
			if t.Status != results.Measured && t.Status != results.Ceiling && !slices.Contains(byStatus.values[t.Status], t.Name) {
				byStatus.add(t.Status, t.Name)
			}
		}
	}
	var parts []string
	for _, status := range byStatus.keys {
		parts = append(parts, fmt.Sprintf("%s (%s)", display.Count(len(byStatus.values[status]), string(status)+" target"), display.Some(byStatus.values[status], 3)))
	}
	if parts == nil {
		return ""
	}
	return "Not ranked, for reasons given under each case: " + display.List(parts) + "."
}

// warnings say how far the figures can be trusted.
func warnings(run *results.Run, rankings []stats.Ranking) (lines []string) {
	var figures, noisy, short int
	var widest float64
	var widestName string
	for _, r := range rankings {
		for _, e := range r.Ranked() {
			if e.Throughput.Center == 0 {
				continue
			}
			figures++
			switch spread, ok := e.Spread(); {
			case !ok:
				short++
			case spread > stats.NoisySpread:
				noisy++
				if spread > widest {
					widest, widestName = spread, e.Target.Name+" in "+r.Title()
				}
			}
		}
	}
	if noisy > 0 {
		lines = append(lines, fmt.Sprintf("This run is noisy: the interval is wider than ±%s for %d of %s, and reaches ±%s for %s. Use an idle machine, or more or longer rounds.",
			display.Percent(stats.NoisySpread), noisy, display.Count(figures, "rate"), display.Percent(widest), widestName))
	}
	if short > 0 {
		lines = append(lines, fmt.Sprintf("There were too few rounds for an interval for %d of %s. It takes six, and a ranking takes four.", short, display.Count(figures, "rate")))
	}
	if run.Quick {
		lines = append(lines, "This was a quick run, with short rounds. Leave out --quick for figures to quote.")
	}
	return lines
}
