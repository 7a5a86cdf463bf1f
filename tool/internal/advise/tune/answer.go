package tune

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/litepace/litepace/tool/internal/cli/display"
)

// Script returns the SQL to run, which is empty if no index pays.
func (o *Outcome) Script() string {
	if o.Indexing == nil || !o.Indexing.Kept {
		return ""
	}
	return o.Indexing.Script()
}

// Text is the report for a terminal. It opens with the finding, gives the evidence, and ends with the answer, where that stays
// on the screen. code is the Go to paste, or a sentence that says where it went.
func (o *Outcome) Text(code string) string {
	c := o.Confirmation
	sections := []string{
		display.Wrap("", o.finding()) + display.Wrap("", fmt.Sprintf("%s: %s at durability %s. Tried %s in %v. The answer is at the end.", c.Title(),
			display.Count(c.Clients, "client"), c.Durability, o.triedText(), o.Took.Round(time.Second))),
	}
	if o.Indexing != nil {
		sections = append(sections, o.Indexing.evidence()...)
	}
	sections = append(append(sections, o.evidence()...), "THE ANSWER\n")
	number := 0
	step := func(text string) {
		number++
		sections = append(sections, fmt.Sprintf("%d. %s", number, text))
	}
	if script := o.Script(); script != "" {
		step("Run this SQL, once.\n\n" + script)
	}
	step(strings.TrimLeft(o.advice(), " "))
	if code != "" {
		sections = append(sections, code)
	}
	sections = append(sections, "What each step gains over the one before, starting from the recipe\n"+o.stepsTable().Terminal())
	var notes string
	for _, caveat := range o.caveats() {
		notes += display.Wrap("Note: ", caveat)
	}
	if notes != "" {
		sections = append(sections, notes)
	}
	return strings.Join(sections, "\n")
}

func (o *Outcome) triedText() string {
	tried := display.Count(o.Tried, "configuration")
	if o.Indexing != nil {
		tried = countIndexes(o.Indexing.Tried) + " and " + tried
	}
	return tried
}

func countIndexes(n int) string { return english.Plural(n, "index", "indexes") }

func (ix *Indexing) action() string {
	if len(ix.Indexes) == 0 {
		return "gather statistics"
	}
	return "add " + countIndexes(len(ix.Indexes))
}

// finding is the answer in one sentence.
func (o *Outcome) finding() string {
	if !o.Winner.qualifies() {
		return "No configuration keeps the limits."
	}
	use := o.Winner.describe()
	if o.Winner.Name == o.Recipe.Name {
		use = "the recipe"
	}
	const recipe = "the recipe, which is mattn/go-sqlite3 as it is usually tuned"
	switch {
	case o.Script() != "":
		action := o.Indexing.action()
		return fmt.Sprintf("%s%s, and use %s: about %s as fast%s as your database is now on %s.",
			strings.ToUpper(action[:1]), action[1:], use, display.Ratio(o.totalGain()), o.measure(), recipe)
	case o.Winner.Name == o.Recipe.Name:
		return "Nothing that was tried beats " + recipe + "."
	}
	return fmt.Sprintf("Use %s: %s as fast%s as %s.", use, display.Ratio(o.totalGain()), o.measure(), recipe)
}

func (o *Outcome) measure() string {
	if o.ByLatency {
		return ", by p99,"
	}
	return ""
}

// totalGain multiplies the medians of two races, and so has no interval of its own.
func (o *Outcome) totalGain() float64 {
	total := o.Winner.Versus(o.Recipe).Median
	if o.Script() == "" {
		return total
	}
	if gain, known := o.Indexing.gain(); known {
		return total * gain.Median
	}
	return total * o.Indexing.Gain
}

func (o *Outcome) stepsTable() display.Table {
	table := display.Table{Header: []string{"step", "gain", "95% interval", "rounds"}, Labels: 1}
	gains := 0
	measured := func(step string, r Ratio) {
		gains++
		table.Add(step, display.Ratio(r.Median), r.interval(), fmt.Sprint(r.Rounds))
	}
	none := func(step string) { table.Add(step, display.Absent, display.Absent, display.Absent) }

	switch ix := o.Indexing; {
	case ix == nil:
	case !ix.Kept:
		none("indexes: none was found to pay")
	default:
		if gain, known := ix.gain(); known {
			measured("indexes: "+ix.action(), gain)
		} else {
			gains++
			table.Add("indexes: "+ix.action()+" (on one connection)", display.Ratio(ix.Gain), display.Absent, display.Absent)
		}
	}
	start := o.Winner
	if o.Start != nil {
		start = *o.Start
	}
	if start.Name == o.Recipe.Name {
		none("driver: keep the recipe")
	} else {
		measured("driver: "+start.describe(), start.Versus(o.Recipe))
	}
	if o.Start != nil {
		measured("settings: "+o.Winner.settings(), o.Winner.Versus(start))
	} else if len(o.Winner.Changes) == 0 {
		none("settings: no change helped")
	}
	if gains > 1 {
		table.Add("all together", display.Ratio(o.totalGain()), display.Absent, display.Absent)
	}
	return table
}
