package stats

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Ranking is one operation of a case, on every target that has samples.
type Ranking struct {
	Case      results.Case
	Operation results.Operation
	// Entries has the ranked targets, fastest first, and then the others.
	Entries []Entry
}

// Entry is a target in a ranking.
type Entry struct {
	Target results.Target
	Summary
	// Place starts at 1. It is zero if the target is excluded, or if there were too few rounds.
	Place int
	// Tied says that another target has the same place.
	Tied bool
	// Excluded says why the target may not be ranked, if so.
	Excluded string
	// Unreliable says that the reason is its failed calls, in this operation or another of the case.
	Unreliable bool
}

// Rank orders the targets of a case by their throughput in op. The fastest
// target without a place takes the next one, and shares it with those that
// follow for as long as they cannot be told from it.
func Rank(c results.Case, op results.Operation) Ranking {
	var ranked, excluded []Entry
	readOnly := !slices.ContainsFunc(c.Operations, func(op results.Operation) bool { return !op.ReadOnly })
	for _, t := range c.Targets {
		if !t.Status.HasSamples() {
			continue
		}
		e := Entry{Target: t, Summary: Summarize(op, t.Samples[op.Name]), Excluded: exclusion(c, t, readOnly)}
		if e.Excluded == "" && failsCalls(t) {
			e.Excluded, e.Unreliable = "calls failed", true
		}
		if e.Excluded == "" {
			ranked = append(ranked, e)
		} else {
			excluded = append(excluded, e)
		}
	}
	return Ranking{Case: c, Operation: op, Entries: append(place(ranked), excluded...)}
}

func place(entries []Entry) []Entry {
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(b.Throughput.Center, a.Throughput.Center) })
	for i := 1; i < len(entries); i++ {
		if tooFew(entries[0].Rounds(), entries[i].Rounds()) {
			return entries
		}
	}
	leader := 0
	for i := range entries {
		if entries[leader].Differs(entries[i].Summary) {
			leader = i
		}
		entries[i].Place = leader + 1
		if i != leader {
			entries[i].Tied, entries[leader].Tied = true, true
		}
	}
	return entries
}

func exclusion(c results.Case, t results.Target, readOnly bool) string {
	switch {
	case t.Status == results.Ceiling:
		return cmp.Or(t.Reason, "it has no database, so it shows what the rest of the path allows")
	case t.Status != results.Measured:
		return cmp.Or(t.Reason, string(t.Status))
	case readOnly:
		return ""
	case t.Mode == string(target.Memory):
		return "its writes never reach the disk"
	case t.Durability != "" && t.Durability != c.Durability:
		return fmt.Sprintf("its durability is %s, and the case's is %s", t.Durability, c.Durability)
	}
	return ""
}

// failsCalls excuses broken constraints, which are the workload's doing, unless an operation does nothing else.
// Any other failure spoils all of a target's figures, since what it leaves undone makes room for the rest.
func failsCalls(t results.Target) bool {
	for _, samples := range t.Samples {
		var broken int64
		succeeded := false
		for _, s := range samples {
			count := s.Errors[target.Constraint].Count
			if len(s.Errors) > int(min(count, 1)) {
				return true
			}
			broken, succeeded = broken+count, succeeded || s.Calls > 0 || s.P50 > 0
		}
		if !succeeded && broken >= int64(max(len(samples), 1)) {
			return true
		}
	}
	return false
}

// RankAll ranks each operation of a case.
func RankAll(c results.Case) (rankings []Ranking) {
	for _, op := range c.Operations {
		rankings = append(rankings, Rank(c, op))
	}
	return rankings
}

// Ranked returns the entries that are not excluded, fastest first.
func (r Ranking) Ranked() []Entry {
	if i := slices.IndexFunc(r.Entries, func(e Entry) bool { return e.Excluded != "" }); i >= 0 {
		return r.Entries[:i]
	}
	return r.Entries
}

// Title names the operation among those of all cases.
func (r Ranking) Title() string {
	if len(r.Case.Operations) == 1 {
		return r.Case.Title()
	}
	return r.Case.Title() + ", " + r.Operation.Name
}

// Unit is that of the throughput.
func (r Ranking) Unit() string {
	if r.Operation.Batch > 0 {
		return "rows/s"
	}
	return "ops/s"
}

// Find returns the entry of the named target, if it is ranked.
func (r Ranking) Find(name string) (Entry, bool) {
	return r.Best(func(e Entry) bool { return e.Target.Name == name })
}

// Best returns the fastest ranked entry that is wanted.
func (r Ranking) Best(wanted func(Entry) bool) (Entry, bool) {
	if i := slices.IndexFunc(r.Ranked(), wanted); i >= 0 {
		return r.Entries[i], true
	}
	return Entry{}, false
}

// EngineShare is the part of the processor time open to the operation's clients
// that the benchmark's own loop took. It is a lower bound on its part of the
// time that they used.
func (r Ranking) EngineShare(e Entry, cores int) float64 {
	callsPerSecond := e.Throughput.Center / float64(max(r.Operation.Batch, 1))
	return r.Operation.EngineCost.Seconds() * callsPerSecond / float64(max(min(cores, r.Operation.Clients), 1))
}

// Family is the target's name without its variant.
func (e Entry) Family() string { return cmp.Or(e.Target.Family, e.Target.Name) }
