package tune

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

func (o *Outcome) confirmationTable() display.Table {
	table := display.Table{Header: []string{"configuration", "vs recipe", "95% interval", "highest p99", "memory"}, Labels: 1}
	var listed []string
	for _, e := range []*Entry{&o.Winner, o.Start, o.Rival, &o.Recipe} {
		if e == nil || slices.Contains(listed, e.Name) {
			continue
		}
		listed = append(listed, e.Name)
		ratio := e.Versus(o.Recipe)
		interval := ratio.interval()
		if e.Name == o.Recipe.Name {
			interval = display.Absent
		}
		table.Add(e.describe(), display.Ratio(ratio.Median), interval, display.Duration(e.P99), display.Bytes(e.Result.PeakMemoryBytes))
	}
	return table
}

func (o *Outcome) operationsTable() display.Table {
	table := display.Table{Header: []string{"operation", "a second", "with recipe", "p99", "with recipe"}, Labels: 1}
	for _, op := range o.Confirmation.Operations {
		winner, recipe := stats.Summarize(op, o.Winner.Result.Samples[op.Name]), stats.Summarize(op, o.Recipe.Result.Samples[op.Name])
		name := op.Name
		if op.Batch > 0 {
			name += " (rows)"
		}
		table.Add(name, display.Number(winner.Throughput.Center), display.Number(recipe.Throughput.Center),
			display.Duration(winner.P99), display.Duration(recipe.P99))
	}
	return table
}

func (o *Outcome) driversTable() display.Table {
	table := display.Table{Header: []string{"driver", "outcome", "vs first", "highest p99", "rounds"}, Labels: 2}
	for _, e := range o.Drivers {
		if e.Fault != "" {
			table.Add(e.Name, e.Fault, display.Absent, display.Absent, display.Absent)
			continue
		}
		outcome := "dropped"
		if o.tuningOf(e.Candidate) != nil {
			outcome = "went on"
		}
		table.Add(e.Name, outcome, display.Ratio(e.Versus(o.Drivers[0]).Median), display.Duration(e.P99), fmt.Sprint(e.Rounds()))
	}
	return table
}

// verdict is what a change did. The greatest among a setting's changes is the setting's.
type verdict int

const (
	same verdict = iota
	unclear
	matters
)

// tolerance is how far from 1 an interval may reach for a change to count as making no difference.
const tolerance = 1.15

func (t Tuning) verdictOn(e Entry) (verdict, string) {
	if e.Fault != "" || t.Start.Fault != "" {
		return unclear, cmp.Or(e.Fault, "the start failed: "+t.Start.Fault)
	}
	switch ratio := e.Versus(t.Start); {
	case e.Miss != "" && t.Start.Miss == "":
		return matters, "misses a limit"
	case e.Miss == "" && t.Start.Miss != "":
		return matters, "keeps the limits"
	case ratio.Faster():
		return matters, "faster"
	case ratio.Slower():
		return matters, "slower"
	case ratio.Low >= 1/tolerance && ratio.High <= tolerance:
		return same, "no difference"
	}
	return unclear, "unclear"
}

func (t Tuning) text() string {
	table := display.Table{Header: []string{"setting", "change", "effect", "speed", "95% interval", "highest p99", "rounds"}, Labels: 3}
	var settings []string
	verdicts := map[string]verdict{}
	note := func(setting string, v verdict) {
		if _, known := verdicts[setting]; !known {
			settings = append(settings, setting)
		}
		verdicts[setting] = max(verdicts[setting], v)
	}
	for _, e := range t.Variations {
		change := e.Changes[0]
		v, effect := t.verdictOn(e)
		note(change.Setting, v)
		speed, interval := display.Absent, display.Absent
		if e.Fault == "" && t.Start.Fault == "" {
			ratio := e.Versus(t.Start)
			speed, interval = display.Ratio(ratio.Median), ratio.interval()
		}
		table.Add(change.Setting, change.From+" → "+change.To, effect, speed, interval, display.Duration(e.P99), fmt.Sprint(e.Rounds()))
	}
	text := fmt.Sprintf("Settings of %s, each changed alone\n", t.Start.Name)
	if len(table.Rows) > 0 {
		text += table.Terminal()
		for _, v := range []verdict{matters, same, unclear} {
			names := slices.DeleteFunc(slices.Clone(settings), func(setting string) bool { return verdicts[setting] != v })
			if lead := verdictLeads[v]; len(names) > 0 || v != unclear {
				text += display.Wrap(lead, cmp.Or(display.List(names), "none")+".")
			}
		}
	}
	var untried []string
	for _, change := range t.Untried {
		untried = append(untried, change.Setting+" = "+change.To)
	}
	if len(untried) > 0 {
		text += display.Wrap("  No time to try: ", display.List(untried)+".")
	}
	return text
}

var verdictLeads = map[verdict]string{matters: "  Mattered: ", same: "  Did not matter: ", unclear: "  No clear effect, in noisy rounds: "}
