package tune

import (
	"context"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// heat is one race among candidates, each in a new process and on a new copy of the data.
type heat struct {
	title    string
	entrants []Candidate
	deadline time.Time
	// fewest rounds run whatever the time, and most rounds run if it allows.
	fewest, most int
	// rivals says whether a's being clearly faster is a reason to drop b. If it is nil, none is dropped.
	rivals func(a, b Candidate) bool
}

// costs is the time that measuring takes beyond the rounds' own length.
type costs struct {
	// entrant covers a worker's start and end, and its copy of the data.
	entrant time.Duration
	// turn covers the calls that outlast a round, and the sync after it.
	turn time.Duration
	// shortest is the shortest round that tells anything.
	shortest time.Duration
}

// least is the time for a heat with a warm-up and the shortest rounds.
func (c costs) least(entrants, rounds int) time.Duration {
	return time.Duration(entrants) * (c.entrant + time.Duration(rounds+1)*(c.shortest+c.turn))
}

// run returns an entry for each entrant, in their order.
func (s *search) run(ctx context.Context, h heat) ([]Entry, results.Case, error) {
	for _, entrant := range h.entrants {
		s.tried[entrant.Name] = true
	}
	s.report(h.title)
	r := referee{search: s, heat: h, running: h.entrants}
	measured, err := s.arena.Race(ctx, s.entering(h.entrants...), r.next)
	if err != nil {
		return nil, measured, err
	}
	return s.entries(h.entrants, measured), measured, nil
}

func (s *search) entries(candidates []Candidate, measured results.Case) (entries []Entry) {
	for _, c := range candidates {
		i := slices.IndexFunc(measured.Targets, func(t results.Target) bool { return t.Name == c.Name })
		entries = append(entries, s.judge.entry(c, measured.Targets[i]))
	}
	return entries
}

// referee decides between the passes of a heat who goes on, and for how long.
type referee struct {
	*search
	heat
	running []Candidate
	// passes counts the warm-up too.
	passes int
	// last is the pass that began at lastBegan.
	last      runner.Pass
	lastBegan time.Time
}

func (r *referee) next(sofar results.Case) runner.Pass {
	r.report(r.title)
	turn := r.costs.turn
	if turns := time.Duration(len(r.last.Targets)); turns > 0 {
		turn = max(time.Since(r.lastBegan)/turns-r.last.Duration, 0)
	}
	undecided := r.dropLosers(sofar)
	if len(r.running) == 0 {
		return runner.Pass{}
	}
	// A third of an entrant's cost is left for its end, when its rows are counted.
	each := time.Until(r.deadline)/time.Duration(len(r.running)) - r.costs.entrant/3
	if r.passes > r.most || r.passes > r.fewest && (!undecided || each < r.costs.shortest+turn) {
		return runner.Pass{}
	}
	length := each/time.Duration(r.most+1-r.passes) - turn
	r.last, r.lastBegan = runner.Pass{Duration: min(max(length, r.costs.shortest), r.load.Duration)}, time.Now()
	if r.passes > 0 {
		// No number comes twice in a search, so neither do a round's arguments.
		r.rounds++
		r.last.Number = r.rounds
	}
	for _, c := range r.running {
		r.last.Targets = append(r.last.Targets, c.Name)
	}
	r.passes++
	return r.last
}

// dropLosers reports whether more rounds could tell anything more.
func (r *referee) dropLosers(sofar results.Case) (undecided bool) {
	entries := r.entries(r.running, sofar)
	r.running = nil
	for _, e := range entries {
		dropped := e.Result.Status != results.Measured
		if r.rivals != nil && !dropped && e.Rounds() > 0 {
			dropped = e.Fault != "" || slices.ContainsFunc(entries, func(other Entry) bool {
				return r.rivals(other.Candidate, e.Candidate) && other.outclasses(e)
			})
		}
		if !dropped {
			r.running = append(r.running, e.Candidate)
		}
	}
	return r.rivals == nil || slices.ContainsFunc(r.running, func(a Candidate) bool {
		return slices.ContainsFunc(r.running, func(b Candidate) bool { return a.Name != b.Name && r.rivals(a, b) })
	})
}
