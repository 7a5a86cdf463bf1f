package tune

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/advise/indexes"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// An IndexFinder looks for indexes until the deadline.
type IndexFinder func(ctx context.Context, deadline time.Time) (*indexes.Advice, error)

// FindIndexesIn returns a finder that works on a copy of the case's data.
func FindIndexesIn(session *runner.Session, c plan.Case) IndexFinder {
	return func(ctx context.Context, deadline time.Time) (advice *indexes.Advice, err error) {
		err = session.WithCopy(ctx, c, func(path string, job loadgen.Job) (err error) {
			advice, err = indexes.Find(ctx, path, job, deadline)
			return err
		})
		if err != nil || advice.Script() == "" {
			return advice, err
		}
		// Building them now keeps that time out of what the first race seems to cost.
		c.Migrations = map[string]string{"": advice.Script()}
		return advice, session.Check(ctx, c)
	}
}

// Indexing is the first step of a search.
type Indexing struct {
	*indexes.Advice
	// Kept says that the advice has SQL, which the race did not refute. All later heats then ran with it.
	Kept bool
	// Without and With are the recipe in that race. They are nil if the budget had no room for one.
	Without, With *Entry
	// Clients is set if the race had room only for fewer than the workload's.
	Clients int
}

// gain is known if both sides of the race ran.
func (ix *Indexing) gain() (_ Ratio, known bool) {
	if ix.With == nil || ix.With.Rounds() == 0 || ix.Without.Rounds() == 0 {
		return Ratio{}, false
	}
	return ix.With.Versus(*ix.Without), true
}

// The parts of the whole budget for finding indexes, and for racing them.
const (
	findingShare = 0.30
	racingShare  = 0.18
	// Slow calls may stretch that race to this part of the time that is left.
	longestRacingShare = 0.45
)

// index returns the recipe, which it has probed on the data that the later heats get.
func (s *search) index(ctx context.Context, o *Outcome) (recipe Candidate, err error) {
	if s.options.FindIndexes == nil {
		return s.probe(ctx)
	}
	s.report("trying indexes")
	advice, err := s.options.FindIndexes(ctx, s.at(findingShare))
	if err != nil {
		return recipe, err
	}
	o.Indexing, s.script = &Indexing{Advice: advice}, advice.Script()
	if recipe, err = s.probe(ctx); err != nil || s.script == "" {
		return recipe, err
	}
	if err := s.raceIndexes(ctx, o.Indexing, recipe); err != nil {
		return recipe, err
	}
	if o.Indexing.Kept = o.Indexing.stands(); o.Indexing.Kept {
		return recipe, nil
	}
	s.script = ""
	return s.probe(ctx)
}

// stands lets a gain that was clear on one connection pass a race that only fails to show it clearly.
func (ix *Indexing) stands() bool {
	const clearGain = 1.15
	if ix.With == nil {
		return true
	}
	gain, known := ix.gain()
	if ix.With.Result.Status != results.Measured || ix.With.Fault != "" && ix.Without.Fault == "" {
		return false
	}
	return !known || ix.With.improvesOn(*ix.Without) || gain.Low > 1 || gain.Median >= worthwhile || gain.Median > 1 && ix.Gain >= clearGain
}

const withoutIndexes = "/without-indexes"

// raceIndexes runs the recipe under the real load, on the data as it is and on the data with the indexes.
func (s *search) raceIndexes(ctx context.Context, ix *Indexing, recipe Candidate) error {
	left := time.Until(s.at(1))
	room := min(time.Duration(longestRacingShare*float64(left)), left-s.leastForDrivers())
	race := *s
	if race.costs = race.costsWithout(ix.Advice); race.costs.least(2, intervalRounds) > room {
		// Each round waits for every client's last call, so fewer clients end it sooner.
		race.load.Groups = slices.Clone(race.load.Groups)
		for i := range race.load.Groups {
			group := &race.load.Groups[i]
			group.Clients = min(group.Clients, s.situation.cores)
			ix.Clients += group.Clients
		}
		race.costs = s.costs
		race.costs = race.costsWithout(ix.Advice)
	}
	least := race.costs.least(2, intervalRounds)
	if least > room {
		return nil
	}
	without := recipe
	without.Name += withoutIndexes
	race.tried = map[string]bool{}
	entries, _, err := race.run(ctx, heat{
		title: "racing the indexes", entrants: []Candidate{without, recipe}, fewest: intervalRounds, most: confirmationRounds,
		deadline: time.Now().Add(min(max(time.Duration(racingShare*float64(s.options.Budget)), 2*least), room)),
	})
	if s.rounds = race.rounds; err == nil {
		ix.Without, ix.With = &entries[0], &entries[1]
	}
	return err
}

// costsWithout foretells what rounds cost without the indexes. Trying could take longer than the whole budget.
func (s *search) costsWithout(advice *indexes.Advice) costs {
	var slowest, queued, overdue float64
	for _, op := range advice.Operations {
		group, seconds := s.load.Groups[op.Group], op.Share*op.Before.Seconds()/float64(s.situation.cores)
		if op.Writes {
			seconds *= float64(s.situation.cores) // they take turns
		}
		slowest, queued, overdue = max(slowest, op.Before.Seconds()), queued+float64(group.Clients)*seconds, overdue+group.Rate*seconds
	}
	c, drain := s.costs, time.Duration((slowest+queued)*float64(time.Second))
	c.shortest = min(max(c.shortest, 2*drain), s.load.Duration)
	// Only one of the two entrants is slow.
	c.turn += (drain + time.Duration(max(overdue-1, 0)*float64(c.shortest))) / 2
	return c
}

// entering returns the load for these entrants, each on the data that it is to have.
func (s *search) entering(entrants ...Candidate) plan.Case {
	c := s.load
	c.Targets, c.Migrations = nil, map[string]string{}
	for _, entrant := range entrants {
		c.Targets = append(c.Targets, entrant.Config)
		if s.script != "" && !strings.HasSuffix(entrant.Name, withoutIndexes) {
			c.Migrations[entrant.Name] = s.script
		}
	}
	return c
}
