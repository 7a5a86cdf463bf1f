// Package report renders results. Each report is a pure function of them.
//
// The terminal, Markdown and HTML reports lay out one document, and so say the same.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/claims"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

const legend = "Rates are medians of the rounds, with 95% intervals from six rounds up. " +
	"= marks a place shared by targets that the rounds cannot tell apart, and ~ a ratio that they cannot tell from 1. " +
	"Memory and WAL are peaks over the case. In a batch, latency is that of the whole call. Engine is the benchmark's own share of the time, where it is 10% or more."

// document is a run in plain text, which each format must escape.
type document struct {
	Machine, Started, Legend string
	// Verdicts say what to use, and Findings what else the run showed.
	Verdicts, Findings, Warnings []string
	// Losses lists where Litepace is neither first nor tied.
	Losses      []string
	Headline    headline
	Limit       display.Table
	Claims      []claims.Claim
	Answers     []claims.Answer
	Experiments []*experimentSection
	Drivers     display.Table
}

type experimentSection struct {
	Name  string
	Cases []caseSection
}

type caseSection struct {
	results.Case
	Conditions string
	Operations []operationSection
	// Parts lists the operations that were summed up as a mix.
	Parts display.Table
	Notes []string
}

type operationSection struct {
	stats.Ranking
	Heading, Finding string
	Figures, Metrics display.Table
}

func newDocument(run *results.Run) document {
	m := run.Machine
	d := document{
		Machine:  fmt.Sprintf("%s; seed %d", describeMachine(m), run.Seed),
		Started:  run.Started.UTC().Format("2 January 2006, 15:04 UTC"),
		Legend:   legend,
		Drivers:  driverTable(run),
		Verdicts: verdicts(run), Findings: []string{scanFinding(run)},
	}
	var rankings []stats.Ranking
	for _, c := range run.Cases {
		mixed, parts := withMixes(c)
		ofCase := stats.RankAll(mixed)
		rankings = append(rankings, ofCase...)
		if n := len(d.Experiments); n == 0 || d.Experiments[n-1].Name != c.Experiment {
			d.Experiments = append(d.Experiments, &experimentSection{Name: c.Experiment})
		}
		experiment := d.Experiments[len(d.Experiments)-1]
		section := newCaseSection(mixed, ofCase, m.Cores)
		if section.Parts = partsTable(c, parts); parts != nil {
			section.Notes = append(section.Notes, mixNote(c, parts))
		}
		experiment.Cases = append(experiment.Cases, section)
	}
	d.Claims, d.Answers = claims.Judge(rankings, m.Cores)
	for _, engine := range engines {
		standing := standingOf(engine, rankings)
		d.Losses, d.Findings = append(d.Losses, standing.losses...), append(d.Findings, standing.sentence())
	}
	d.Headline, d.Limit = newHeadline(rankings), limitTable(rankings)
	d.Findings = slices.DeleteFunc(
		append(d.Findings, claimTally(d.Claims), errorFinding(rankings), statusFinding(run)),
		func(sentence string) bool { return sentence == "" })
	d.Warnings = warnings(run, rankings)
	return d
}

func describeMachine(m results.Machine) string {
	return fmt.Sprintf("%s, %s, %s; %s/%s, %s",
		m.CPU, display.Count(m.Cores, "core"), display.Bytes(int64(m.MemoryBytes)), m.OS, m.Arch, m.FileSystem)
}

func newCaseSection(c results.Case, rankings []stats.Ranking, cores int) caseSection {
	section := caseSection{Case: c, Conditions: conditions(rankings[0]), Notes: notes(c, rankings)}
	for _, r := range rankings {
		if len(r.Entries) > 0 {
			section.Operations = append(section.Operations, operationSection{
				Ranking: r,
				Heading: fmt.Sprintf("%s, %s", r.Operation.Name, display.Count(r.Operation.Clients, "client")),
				Finding: winnerFinding(r),
				Figures: figureTable(r, cores), Metrics: metricTable(r),
			})
		}
	}
	return section
}

func conditions(r stats.Ranking) string {
	if len(r.Entries) == 0 {
		return "Nothing was measured."
	}
	c := r.Case
	var parts []string
	if c.Rows > 0 {
		parts = append(parts, display.Count(c.Rows, "row"))
	}
	if c.DatabaseBytes > 0 {
		parts = append(parts, display.Bytes(c.DatabaseBytes))
	}
	parts = append(parts, "synchronous "+strings.ToUpper(string(c.Durability)))
	if c.HTTP {
		parts = append(parts, "over HTTP")
	}

	fewest, most := r.Entries[0].Rounds(), 0
	for _, e := range r.Entries {
		fewest, most = min(fewest, e.Rounds()), max(most, e.Rounds())
	}
	rounds := display.Count(most, "round")
	if fewest < most {
		rounds = fmt.Sprintf("%d to %s", fewest, rounds)
	}
	length := c.RoundDuration.String()
	if c.Calls > 0 {
		length = fmt.Sprintf("%s, or %s at most", display.Count(c.Calls, "call"), length)
	}
	return strings.Join(append(parts, rounds+" of "+length), ", ")
}

// grouping collects values by key, and remembers the order in which the keys came.
type grouping[K comparable, V any] struct {
	keys   []K
	values map[K][]V
}

func (g *grouping[K, V]) add(key K, value V) {
	if g.values == nil {
		g.values = map[K][]V{}
	}
	if g.values[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.values[key] = append(g.values[key], value)
}
