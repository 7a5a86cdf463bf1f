package claims

import (
	"fmt"
	"math"
	"slices"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

const (
	// negligible is the ratio below which a target does not count as faster.
	negligible = 1.1
	// leeway is the factor by which a ratio may miss the published one.
	leeway = 1.5
)

// evidence looks figures up for one claim, and collects its checks and what it lacked.
type evidence struct {
	rankings []stats.Ranking
	cores    int
	checks   []Check
	missing  []string
}

// figure is a ranked target in one operation. The zero value is one that was not measured.
type figure struct {
	stats.Entry
	in    *stats.Ranking
	found bool
}

func (f figure) String() string {
	return fmt.Sprintf("%s (%s %s)", f.Target.Name, display.Number(f.Throughput.Center), f.in.Unit())
}

// get looks a target up in a case that has one operation.
func (ev *evidence) get(inCase, target string) figure { return ev.getOperation(inCase, "", target) }

// getOperation finds a target whose calls failed too, if the operation is named: the claims on errors need that.
func (ev *evidence) getOperation(inCase, operation, target string) figure {
	for i, r := range ev.rankings {
		if r.Case.Name != inCase || operation != "" && r.Operation.Name != operation {
			continue
		}
		for _, e := range r.Entries {
			if e.Target.Name == target && (e.Excluded == "" || e.Unreliable && operation != "") {
				return figure{Entry: e, in: &ev.rankings[i], found: true}
			}
		}
	}
	ev.lack(target + " in " + inCase)
	return figure{}
}

// metric returns a figure's metric for one update, and whether it has it.
func (ev *evidence) metric(f figure, name string) (float64, bool) {
	metric, ok := f.Metrics[name]
	switch method, uncounted := f.Target.SyncMethod(); {
	case !f.found || ok:
	case uncounted && (name == results.WALSyncs || name == results.WALSyncTime):
		ev.lack("WAL syncs, which are not applicable under wal_sync_method " + method)
	default:
		ev.lack(fmt.Sprintf("the %s of %s in %s", name, f.Target.Name, f.in.Case.Name))
	}
	return metric.Value, ok
}

func (ev *evidence) lack(what string) {
	if !slices.Contains(ev.missing, what) {
		ev.missing = append(ev.missing, what)
	}
}

const gapLead = "Not measured, or not ranked: "

func (ev *evidence) gaps() []string {
	if ev.missing == nil {
		return nil
	}
	return []string{gapLead + display.Some(ev.missing, 3) + "."}
}

func (ev *evidence) note(verdict Verdict, format string, args ...any) {
	ev.checks = append(ev.checks, Check{verdict, fmt.Sprintf(format, args...)})
}

// decide notes a check that either holds or does not.
func (ev *evidence) decide(holds bool, format string, args ...any) {
	ev.note(verdictOf(holds, !holds), format, args...)
}

func verdictOf(shown, refuted bool) Verdict {
	switch {
	case shown:
		return Reproduced
	case refuted:
		return NotReproduced
	default:
		return Inconclusive
	}
}

// faster checks that a is significantly faster than b.
func (ev *evidence) faster(a, b figure) {
	if a.found && b.found {
		ev.note(verdictOf(beats(a, b, 1), gainsNothing(a, b)), "%s.", versus(a, b))
	}
}

// noFaster checks that a gains nothing on b that is worth having.
func (ev *evidence) noFaster(a, b figure) {
	if a.found && b.found {
		ev.note(verdictOf(gainsNothing(a, b), beats(a, b, negligible)), "%s.", versus(a, b))
	}
}

// beats reports whether a is significantly faster than b, and by more than factor.
func beats(a, b figure, factor float64) bool {
	return a.found && b.found && a.Throughput.Center > factor*b.Throughput.Center && a.Differs(b.Summary)
}

func gainsNothing(a, b figure) bool {
	_, high := a.RatioBounds(b.Summary)
	return beats(b, a, 1) || high < negligible
}

// about checks that a is about the published number of times as fast as b.
func (ev *evidence) about(a, b figure, published float64) {
	ev.between(a, b, published/leeway, published*leeway)
}

// between checks the ratio of a to b. It takes the ratio's whole range to be inside the limits, or outside.
func (ev *evidence) between(a, b figure, least, most float64) {
	if !a.found || !b.found {
		return
	}
	needs := "the claim needs " + display.Ratio(least) + " to " + display.Ratio(most)
	switch {
	case least == 0:
		needs = "the claim needs at most " + display.Ratio(most)
	case math.IsInf(most, 1):
		needs = "the claim needs at least " + display.Ratio(least)
	}
	low, high := a.RatioBounds(b.Summary)
	if math.IsInf(high, 1) {
		ev.note(Inconclusive, "%s, with no interval; %s.", versus(a, b), needs)
		return
	}
	ev.note(verdictOf(low >= least && high <= most, high < least || low > most),
		"%s, within %s to %s; %s.", versus(a, b), display.Ratio(low), display.Ratio(high), needs)
}

func versus(a, b figure) string {
	ratio := a.Versus(b.Summary)
	switch {
	case a.in.Case.Name != b.in.Case.Name:
		return fmt.Sprintf("%s in %s is %s %s in %s", a, a.in.Case.Name, ratio, b, b.in.Case.Name)
	case a.in.Case.Name != a.in.Case.Experiment:
		return fmt.Sprintf("In %s, %s is %s %s", a.in.Case.Name, a, ratio, b)
	default:
		return fmt.Sprintf("%s is %s %s", a, ratio, b)
	}
}

// fastest returns the zero figure unless all were measured.
func fastest(figures []figure) (best figure) {
	for _, f := range figures {
		if !f.found {
			return figure{}
		}
		if !best.found || f.Throughput.Center > best.Throughput.Center {
			best = f
		}
	}
	return best
}
