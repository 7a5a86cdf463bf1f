// Package tune finds the indexes, and then the way to open the database, that make one workload fastest.
//
// Package indexes proposes the indexes, and a race with and without them confirms the gain.
// The rest is a series of heats, on the data with the indexes: the drivers as they start; each setting of the best of them,
// changed alone; a final among the combinations; and a confirmation. Only the confirmation gives
// the reported gains, since whoever wins a heat was probably lucky in it too.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Arena measures. A [runner.Session] is one.
type Arena interface {
	Race(ctx context.Context, c plan.Case, referee runner.Referee) (results.Case, error)
}

// Outcome is what a search found.
type Outcome struct {
	Options Options
	// ByLatency says that speed is the inverse of the p99, because every group has a fixed rate.
	ByLatency bool
	// Tried counts the configurations.
	Tried int
	Took  time.Duration

	// Indexing is nil if the options asked for none.
	Indexing *Indexing

	// Drivers holds their starting configurations, best first.
	Drivers []Entry
	Tunings []Tuning

	// The rest is from the confirmation.
	Confirmation results.Case
	// Winner has a Miss if nothing kept the limits.
	Winner, Recipe Entry
	// Rival is the best peer if Litepace won, and Litepace if a peer did. It is nil if there is none.
	Rival *Entry
	// Start is the winner's driver before its changes, if it has any.
	Start *Entry
}

// The parts of the budget that the indexes have left, by which each stage ends. What one does not use goes to the next.
const (
	driversEnd      = 0.18
	settingsEnd     = 0.62
	finalEnd        = 0.70
	confirmationEnd = 0.97
)

const (
	// intervalRounds is the fewest that give an interval.
	intervalRounds = 6
	// searchRounds is the fewest whose interval leaves out the best and the worst round.
	searchRounds       = 9
	confirmationRounds = 15
	// finalists are at most the winner, its start, its rival and the recipe.
	finalists     = 4
	shortestRound = 20 * time.Millisecond
)

type search struct {
	arena     Arena
	load      plan.Case
	options   Options
	judge     judge
	situation situation
	costs     costs
	began     time.Time
	// indexed is when the step of the indexes ended, and script is the SQL that it chose.
	indexed time.Time
	script  string
	// rounds counts those of all heats.
	rounds int
	tried  map[string]bool
}

// Search tunes for the load of c, on a machine with so many cores. It ignores the targets of c.
func Search(ctx context.Context, arena Arena, c plan.Case, cores int, options Options) (*Outcome, error) {
	if err := options.Check(c); err != nil {
		return nil, err
	}
	s := &search{
		arena: arena, load: c, options: options, judge: judge{c.Groups, options.MaxP99},
		situation: situation{cores: cores, durability: c.Durability, lowest: cmp.Or(options.LowestDurability, c.Durability)},
		began:     time.Now(), tried: map[string]bool{},
	}
	o := &Outcome{Options: options, ByLatency: s.judge.byLatency()}
	s.indexed = s.began
	recipe, err := s.index(ctx, o)
	if err != nil {
		return nil, err
	}
	if o.Indexing != nil {
		s.indexed = time.Now()
	}
	if o.Drivers, err = s.raceDrivers(ctx); err != nil {
		return nil, err
	}
	if o.Tunings, err = s.tuneEach(ctx, promising(o.Drivers)); err != nil {
		return nil, err
	}
	ranked, err := s.final(ctx, o.Tunings)
	if err != nil {
		return nil, err
	}
	if err := s.confirm(ctx, o, ranked, recipe); err != nil {
		return nil, err
	}
	o.Tried, o.Took = len(s.tried), time.Since(s.began)
	return o, nil
}

func (s *search) report(step string) {
	if s.options.Progress != nil {
		s.options.Progress(runner.Progress{Step: step, Done: min(time.Since(s.began), s.options.Budget), Total: s.options.Budget})
	}
}

func (s *search) at(share float64) time.Time {
	return s.indexed.Add(time.Duration(share * float64(s.options.Budget-s.indexed.Sub(s.began))))
}

// searchUntil is the end of a stage, brought forward if the confirmation needs the time.
func (s *search) searchUntil(share float64) time.Time {
	latest := s.at(confirmationEnd).Add(-s.costs.least(finalists, intervalRounds))
	return slices.MinFunc([]time.Time{s.at(share), latest}, time.Time.Compare)
}

// probe gives the recipe one short round, to learn what measuring costs and whether the budget can do.
func (s *search) probe(ctx context.Context) (recipe Candidate, err error) {
	s.report("trying the recipe")
	var first results.Target
	for _, recipe = range []Candidate{preset(target.Baseline), standIn()} {
		if first, err = s.timeOneRound(ctx, recipe); err != nil {
			return recipe, err
		}
		if first.Status != results.Skipped {
			break
		}
	}
	if first.Status != results.Measured {
		return recipe, fmt.Errorf("the recipe, which gains are measured against, is %s: %s", first.Status, first.Reason)
	}
	needed := time.Since(s.began) + s.leastForDrivers()
	if needed > s.options.Budget {
		return recipe, fmt.Errorf("a budget of %v is too short, since each configuration takes %s to set up and %s for a round; "+
			"give --budget %v or more, or use fewer drivers, fewer clients or less data", s.options.Budget,
			display.Duration(s.costs.entrant), display.Duration(s.costs.shortest+s.costs.turn), (2*needed + time.Second).Truncate(time.Second))
	}
	return recipe, nil
}

// leastForDrivers is the time for the shortest race of the drivers and the shortest confirmation.
func (s *search) leastForDrivers() time.Duration {
	drivers := len(s.options.starts())
	return s.costs.least(drivers, 2) + s.costs.least(min(drivers+1, finalists-1), intervalRounds)
}

func (s *search) timeOneRound(ctx context.Context, recipe Candidate) (results.Target, error) {
	c, length := s.entering(recipe), min(shortestRound, s.load.Duration)
	var calls []time.Time
	began := time.Now()
	measured, err := s.arena.Race(ctx, c, func(results.Case) runner.Pass {
		if calls = append(calls, time.Now()); len(calls) > 1 {
			return runner.Pass{}
		}
		s.rounds++
		return runner.Pass{Number: s.rounds, Duration: length, Targets: []string{recipe.Name}}
	})
	if err != nil {
		return results.Target{}, err
	}
	round := calls[1].Sub(calls[0])
	s.costs = costs{entrant: time.Since(began) - round, turn: max(round-length, 0), shortest: length}
	s.situation.clients = measured.Clients
	s.situation.writes = slices.ContainsFunc(measured.Operations, func(op results.Operation) bool { return !op.ReadOnly })

	// A round must outlast a typical call, and hold enough of a fixed rate's.
	const typicalCalls, arrivals = 2, 20
	for _, samples := range measured.Targets[0].Samples {
		s.costs.shortest = max(s.costs.shortest, typicalCalls*samples[0].P50)
	}
	for _, group := range c.Groups {
		if group.Rate > 0 {
			s.costs.shortest = max(s.costs.shortest, time.Duration(min(arrivals/group.Rate, c.Duration.Seconds())*float64(time.Second)))
		}
	}
	s.costs.shortest = min(s.costs.shortest, c.Duration)
	return measured.Targets[0], nil
}
