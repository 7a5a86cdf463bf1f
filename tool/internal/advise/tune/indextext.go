package tune

import (
	"fmt"
	"math"

	"github.com/litepace/litepace/tool/internal/advise/indexes"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// evidence returns sections of the report.
func (ix *Indexing) evidence() (sections []string) {
	if ix.Kept && len(ix.Indexes) > 0 {
		table := display.Table{Header: []string{"index on", "serves", "size"}, Labels: 2}
		for _, index := range ix.Indexes {
			table.Add(index.Key, display.Some(index.Serves, 3), display.Bytes(index.Bytes))
		}
		sections = append(sections, "Indexes that pay\n"+table.Terminal())
	}
	if table := ix.callsTable(); ix.Kept && len(table.Rows) > 0 {
		sections = append(sections, "Calls that they change, writes included, timed on one connection\n"+table.Terminal())
	}
	var unused string
	for _, index := range ix.Unused {
		switch name := schema.Quote(index.Name); {
		case index.Replaced && !ix.Kept:
		case index.Replaced:
			unused += display.Wrap("  - ", name+", once the SQL below has run")
		case index.ForeignKey:
			unused += display.Wrap("  - ", name+", though deleting a parent row would need it")
		default:
			unused += display.Wrap("  - ", name)
		}
	}
	if unused != "" {
		sections = append(sections, "Indexes that this workload never uses. They are not dropped, since other queries may need them.\n"+unused)
	}
	return sections
}

func (ix *Indexing) callsTable() display.Table {
	const visibleChange = 0.1
	table := display.Table{Header: []string{"operation", "without", "with", "speed"}, Labels: 1}
	for _, op := range ix.Operations {
		if ratio := float64(op.Before) / float64(op.After); math.Abs(math.Log(ratio)) > visibleChange {
			before, speed := display.Duration(op.Before), display.Ratio(ratio)
			if op.Slow {
				before, speed = "over "+before, "over "+speed
			}
			table.Add(op.Name, before, display.Duration(op.After), speed)
		}
	}
	return table
}

func (ix *Indexing) caveats() (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	gain, known := ix.gain()
	switch {
	case ix.Script() == "":
	case !ix.Kept && (ix.With.Fault != "" || ix.With.Result.Status != results.Measured):
		note("Indexes that paid on one connection are left out, since the recipe failed with them: %s.", ix.With.Fault)
	case !ix.Kept:
		note("Indexes that gained %s on one connection are left out, since they gained %s under the real load.", display.Ratio(ix.Gain), display.Ratio(gain.Median))
	case ix.With == nil:
		note("The calls are too slow without the indexes to be raced within this --budget, so that gain has no interval.")
	case !known:
		note("The gain of the indexes has no interval, since the recipe %s without them.", ix.Without.Fault)
	case gain.Low <= 1:
		note("The rounds cannot tell the gain of the indexes from chance. A longer --budget on an idle machine may.")
	case ix.Clients > 0:
		note("To fit the budget, the indexes were raced with %s.", display.Count(ix.Clients, "client"))
	}
	if ix.Unfinished != "" {
		note("The search for indexes ended early, because %s. More of them may pay.", ix.Unfinished)
	}
	for _, r := range ix.Refused {
		note("An index on %s would make %q %s as fast, but is left out because it changes the answer. "+
			"That happens when SQL leaves an order open, as before a LIMIT: end its ORDER BY with a unique column.", r.Key, r.Operation, display.Ratio(r.Gain))
	}
	if !ix.Kept {
		return notes
	}
	if names := ix.operations(func(op indexes.Operation) bool { return op.Reordered }); names != "" {
		note("With the indexes, the same rows come in another order for %s. Its SQL leaves that order open.", names)
	}
	if names := ix.operations(func(op indexes.Operation) bool { return op.Unchecked }); names != "" {
		note("The answers of %s could not be compared, since they vary by themselves or take too long. All others are the same.", names)
	}
	return notes
}

func (ix *Indexing) operations(wanted func(indexes.Operation) bool) string {
	var names []string
	for _, op := range ix.Operations {
		if wanted(op) {
			names = append(names, fmt.Sprintf("%q", op.Name))
		}
	}
	return display.Some(names, 4)
}
