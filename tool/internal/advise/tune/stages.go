package tune

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
)

// Tuning is the heat in which one driver's settings were each changed alone.
type Tuning struct {
	Start Entry
	// Variations each have one change.
	Variations []Entry
	// Untried did not fit the budget.
	Untried []Change
}

// sameSide keeps Litepace and the peers from knocking each other out, so that the best of each is known.
func sameSide(a, b Candidate) bool { return a.IsLitepace() == b.IsLitepace() }

// raceDrivers returns them best first.
func (s *search) raceDrivers(ctx context.Context) ([]Entry, error) {
	entries, _, err := s.run(ctx, heat{
		title: "racing the drivers", entrants: s.options.starts(),
		deadline: s.searchUntil(driversEnd), fewest: 2, most: searchRounds, rivals: sameSide,
	})
	if err != nil {
		return nil, err
	}
	if slices.SortStableFunc(entries, ahead); entries[0].Fault != "" {
		return nil, noneRan(entries)
	}
	return entries, nil
}

func noneRan(entries []Entry) error {
	var faults []string
	for _, e := range entries {
		faults = append(faults, fmt.Sprintf("  %s: %s", e.Name, e.Fault))
	}
	return fmt.Errorf("no driver ran the workload without errors:\n%s", strings.Join(faults, "\n"))
}

// promising returns the better engine and the best peer, and the next of each unless it is known to be slower.
func promising(drivers []Entry) (chosen []Entry) {
	for _, e := range drivers {
		leaders := slices.DeleteFunc(slices.Clone(chosen), func(other Entry) bool { return !sameSide(other.Candidate, e.Candidate) })
		if e.Fault == "" && (len(leaders) == 0 || len(leaders) == 1 && !leaders[0].improvesOn(e)) {
			chosen = append(chosen, e)
		}
	}
	return chosen
}

func (s *search) tuneEach(ctx context.Context, drivers []Entry) (tunings []Tuning, err error) {
	for i, driver := range drivers {
		// If time is short it goes to the leaders, since half a heat tells nothing.
		left, changes := time.Until(s.searchUntil(settingsEnd)), s.situation.changes(driver.Candidate)
		share := min(left, max(left/time.Duration(len(drivers)-i), s.costs.least(len(changes)+1, intervalRounds)))
		affordable := min(max(int(share/s.costs.least(1, intervalRounds))-1, 0), len(changes))

		tuning := Tuning{Start: driver, Untried: changes[affordable:]}
		if affordable > 0 {
			entrants := []Candidate{driver.Candidate}
			for _, change := range changes[:affordable] {
				entrants = append(entrants, driver.with(change))
			}
			entries, _, err := s.run(ctx, heat{
				title: "trying the settings of " + driver.Name, entrants: entrants,
				deadline: time.Now().Add(share), fewest: 2, most: searchRounds,
				rivals: func(a, _ Candidate) bool { return a.Name == driver.Name },
			})
			if err != nil {
				return nil, err
			}
			tuning.Start, tuning.Variations = entries[0], entries[1:]
		}
		tunings = append(tunings, tuning)
	}
	return tunings, nil
}

// best returns all of the changes that helped together and, in case they clash, the best of them alone.
func (t Tuning) best() []Candidate {
	helpful := slices.DeleteFunc(slices.Clone(t.Variations), func(e Entry) bool { return !e.improvesOn(t.Start) })
	slices.SortStableFunc(helpful, ahead)
	combined := t.Start.Candidate
	for _, e := range helpful {
		if !slices.ContainsFunc(combined.Changes, func(c Change) bool { return c.Setting == e.Changes[0].Setting }) {
			combined = combined.with(e.Changes[0])
		}
	}
	if len(combined.Changes) > 1 {
		return []Candidate{combined, helpful[0].Candidate}
	}
	return []Candidate{combined}
}

// final ranks the best of each tuning. Without the time for it, they keep their drivers' order.
func (s *search) final(ctx context.Context, tunings []Tuning) (ranked []Candidate, err error) {
	for _, tuning := range tunings {
		ranked = append(ranked, tuning.best()...)
	}
	deadline := s.searchUntil(finalEnd)
	if len(ranked) == 1 || time.Until(deadline) < s.costs.least(len(ranked), 2) {
		return ranked, nil
	}
	entries, _, err := s.run(ctx, heat{
		title: "racing the best of each driver", entrants: ranked, deadline: deadline, fewest: 2, most: searchRounds,
		rivals: func(_, _ Candidate) bool { return true },
	})
	slices.SortStableFunc(entries, ahead)
	return candidatesOf(entries), err
}

func candidatesOf(entries []Entry) (candidates []Candidate) {
	for _, e := range entries {
		candidates = append(candidates, e.Candidate)
	}
	return candidates
}

// confirm measures the favourite afresh. Its changes stand only if they still help,
// and it gives way to a rival or to the recipe that proves better.
func (s *search) confirm(ctx context.Context, o *Outcome, ranked []Candidate, recipe Candidate) error {
	favourite := ranked[0]
	entrants := []Candidate{recipe, favourite}
	if i := slices.IndexFunc(ranked, func(c Candidate) bool { return !sameSide(c, favourite) }); i >= 0 {
		entrants = append(entrants, ranked[i])
	}
	if len(favourite.Changes) > 0 {
		entrants = append(entrants, o.tuningOf(favourite).Start.Candidate)
	}
	s.load.Baselines = []string{recipe.Name}
	entries, measured, err := s.run(ctx, heat{
		title: "confirming the winner", entrants: entrants,
		deadline: s.at(confirmationEnd), fewest: intervalRounds, most: confirmationRounds,
	})
	if err != nil {
		return err
	}
	o.Confirmation, o.Recipe, o.Winner = measured, entries[0], entries[1]
	if o.Recipe.Result.Status != results.Measured {
		return fmt.Errorf("the recipe, which gains are measured against, %s", o.Recipe.Fault)
	}
	if start := entries[len(entries)-1]; len(favourite.Changes) > 0 && !o.Winner.improvesOn(start) && start.Fault == "" {
		o.Winner = start
	}
	allowed := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !s.options.allows(e.Candidate) })
	for _, e := range allowed {
		if e.improvesOn(o.Winner) {
			o.Winner = e
		}
	}
	if o.Winner.Fault != "" {
		return noneRan(allowed)
	}
	slices.SortStableFunc(allowed, ahead)
	for _, e := range slices.Backward(allowed) {
		switch {
		case e.Fault != "":
		case !sameSide(e.Candidate, o.Winner.Candidate):
			o.Rival = &e
		case len(o.Winner.Changes) > 0 && e.Name == o.Winner.Family():
			o.Start = &e
		}
	}
	return nil
}

// tuningOf returns nil for the recipe, which has none.
func (o *Outcome) tuningOf(c Candidate) *Tuning {
	if i := slices.IndexFunc(o.Tunings, func(t Tuning) bool { return t.Start.Name == c.Family() }); i >= 0 {
		return &o.Tunings[i]
	}
	return nil
}
