package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// Err says that nothing kept the limits, if so.
func (o *Outcome) Err() error {
	if o.Winner.qualifies() {
		return nil
	}
	return fmt.Errorf("no configuration keeps the limits; %s comes closest, but %s", o.Winner.describe(), o.Winner.Miss)
}

// Code returns a Go file of package pkg that opens the database as the winner does.
func (o *Outcome) Code(pkg string) (string, error) {
	config := o.Winner.Config
	config.Durability = o.Confirmation.Durability
	return snippet(config, pkg)
}

// evidence returns the report's sections on drivers and settings.
func (o *Outcome) evidence() []string {
	data := ""
	if o.Script() != "" {
		data = ", with the indexes"
	}
	sections := []string{"Drivers, before tuning" + data + "\n" + o.driversTable().Terminal()}
	for _, tuning := range o.Tunings {
		if tuning.Start.Name == o.Winner.Family() || o.Rival != nil && tuning.Start.Name == o.Rival.Family() {
			sections = append(sections, tuning.text())
		}
	}
	return append(sections,
		fmt.Sprintf("Confirmation%s, in %d fresh rounds\n", data, o.Winner.Rounds())+o.confirmationTable().Terminal(),
		o.operationsTable().Terminal())
}

func (c Candidate) settings() string {
	var changes []string
	for _, change := range c.Changes {
		changes = append(changes, change.Setting+" = "+change.To)
	}
	return display.List(changes)
}

func (c Candidate) describe() string {
	name := c.Family()
	if c.API == target.SQL {
		name += " through db.SQL()"
	}
	if len(c.Changes) == 0 {
		return name
	}
	return name + " with " + c.settings()
}

func (o *Outcome) advice() string {
	var lines []string
	say := func(format string, args ...any) {
		lines = append(lines, display.Wrap("   ", fmt.Sprintf(format, args...)))
	}
	switch w := o.Winner; {
	case !w.qualifies():
		say("No configuration keeps the limits. The closest is %s, but %s.", w.describe(), w.Miss)
	case w.Name == o.Recipe.Name:
		say("Use the recipe: no other driver or setting proved better.")
	case w.IsLitepace() && len(w.Changes) == 0:
		say("Use %s, with its default options.", w.describe())
	default:
		say("Use %s.", w.describe())
	}
	if o.Winner.Name != o.Recipe.Name {
		say("It is %s.", o.comparison(o.Winner.Versus(o.Recipe), "the recipe"))
	}
	if o.Start != nil {
		say("It is %s.", o.comparison(o.Winner.Versus(*o.Start), o.Start.Name+" before tuning"))
	}
	if sentence := o.litepaceAgainstPeers(); sentence != "" {
		say("%s", sentence)
	}
	return strings.Join(lines, "")
}

func (o *Outcome) comparison(r Ratio, other string) string {
	measure := ""
	if o.ByLatency {
		measure = ", by p99"
	}
	return fmt.Sprintf("%s as fast as %s%s (95%% interval: %s)", display.Ratio(r.Median), other, measure, r.interval())
}

func (r Ratio) interval() string {
	if !r.bounded() {
		return display.Absent
	}
	return display.Ratio(r.Low) + " to " + display.Ratio(r.High)
}

func (o *Outcome) litepaceAgainstPeers() string {
	if o.Rival == nil {
		if i := slices.IndexFunc(o.Drivers, func(e Entry) bool { return e.IsLitepace() }); i >= 0 && !o.Winner.IsLitepace() {
			return "A peer beats Litepace here, which did not run cleanly: " + cmp.Or(o.Drivers[i].Fault, "it failed in the confirmation") + "."
		}
		return ""
	}
	ours, peer := o.Winner, *o.Rival
	if peer.IsLitepace() {
		ours, peer = peer, ours
	}
	peerRatio := peer.Family() + " is " + o.comparison(peer.Versus(ours), "Litepace")
	switch {
	case peer.Versus(ours).Faster() && peer.Miss != "" && ours.Miss == "":
		return fmt.Sprintf("A peer beats Litepace in speed, but misses a limit: %s, but %s.", peerRatio, peer.Miss)
	case peer.Versus(ours).Faster():
		return fmt.Sprintf("A peer beats Litepace here: %s.", peerRatio)
	case ours.Miss != "" && peer.Miss == "":
		return fmt.Sprintf("A peer beats Litepace here, which misses a limit: %s.", ours.Miss)
	case ours.Versus(peer).Faster():
		return fmt.Sprintf("Litepace is %s.", o.comparison(ours.Versus(peer), "the best peer, "+peer.Family()))
	}
	return fmt.Sprintf("Litepace and the best peer are tied: %s.", peerRatio)
}

func (o *Outcome) caveats() (notes []string) {
	if o.Indexing != nil {
		notes = o.Indexing.caveats()
	}
	risks := map[string]string{
		string(target.Off):    "a power cut or a crash of the system can corrupt the database",
		string(target.Normal): "a power cut can undo the last commits",
	}
	for _, change := range o.Winner.Changes {
		if change.Setting == durabilitySetting {
			notes = append(notes, fmt.Sprintf("As you allowed, it trades durability away: %s. The recipe ran at %s.", risks[change.To], change.From))
		}
	}
	if o.Winner.Driver == target.LitepaceNative {
		notes = append(notes, "The C engine needs a C compiler. --no-cgo finds the best set-up without one.")
	}
	if gain := o.Winner.Versus(o.Recipe); o.Winner.Name != o.Recipe.Name && gain.Low <= 1 && gain.High >= 1 {
		notes = append(notes, "The rounds cannot tell it from the recipe. A longer --budget on an idle machine may.")
	}
	if o.Recipe.Name != target.Baseline {
		notes = append(notes, "The recipe's own driver, mattn, was not built, so its settings ran on modernc.")
	}
	if o.Recipe.Fault != "" {
		notes = append(notes, fmt.Sprintf("The recipe's failed calls do not count for it: %s.", o.Recipe.Fault))
	}
	for _, op := range o.Confirmation.Operations {
		if failure, ok := stats.Summarize(op, o.Winner.Result.Samples[op.Name]).Errors[target.Constraint]; ok {
			notes = append(notes, fmt.Sprintf("%s of %q broke a constraint, and do not count: %s.",
				display.Count(failure.Count, "call"), op.Name, failure.Example))
		}
	}
	if o.Took > o.Options.Budget {
		notes = append(notes, fmt.Sprintf("The fewest rounds that give an interval took longer than the budget of %v.", o.Options.Budget))
	}
	return notes
}
