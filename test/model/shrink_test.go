package model

import (
	"iter"
	"slices"
	"time"
)

// A shrinker makes a failed program smaller, for as long as it keeps its symptom.
type shrinker struct {
	run      func(program) *failure
	deadline time.Time
	program  program
	failure  *failure
}

func shrink(p program, f *failure, limit time.Duration, run func(program) *failure) (program, *failure) {
	s := shrinker{run, time.Now().Add(limit), p[:f.round+1], f}
	// A race may not show at the first try, so a pass that gains nothing is followed by a more patient one.
	for tries := 1; tries <= 4; {
		if !s.pass(tries) {
			tries *= 4
		}
	}
	return s.program, s.failure
}

// pass goes through the smaller programs once, and reports whether it took any.
func (s *shrinker) pass(tries int) (progress bool) {
	candidates := slices.Collect(smallerPrograms(s.program))
	for i := 0; i < len(candidates) && time.Now().Before(s.deadline); {
		if s.adopt(candidates[i], tries) {
			candidates, progress = slices.Collect(smallerPrograms(s.program)), true
		} else {
			i++
		}
	}
	return progress
}

func (s *shrinker) adopt(p program, tries int) bool {
	for range tries {
		if f := s.run(p); f != nil && f.symptom == s.failure.symptom {
			s.program, s.failure = p[:f.round+1], f
			return true
		}
	}
	return false
}

func smallerPrograms(p program) iter.Seq[program] { return smaller(p, smallerRounds) }

// smaller yields the list with runs of its elements left out, and then with one of them made smaller.
// It never yields an empty list.
func smaller[S ~[]E, E any](list S, smallerElements func(E) []E) iter.Seq[S] {
	return func(yield func(S) bool) {
		for size := len(list) / 2; size > 0; size /= 2 {
			for at := 0; at+size <= len(list); at += size {
				if !yield(slices.Concat(list[:at], list[at+size:])) {
					return
				}
			}
		}
		for i, element := range list {
			for _, replacement := range smallerElements(element) {
				if !yield(slices.Replace(slices.Clone(list), i, i+1, replacement)) {
					return
				}
			}
		}
	}
}

func smallerRounds(r round) (all []round) {
	for calls := range smaller(r.calls, smallerCalls) {
		all = append(all, round{calls, r.queued, r.watches})
	}
	if r.queued {
		all = append(all, round{calls: r.calls, watches: r.watches})
	}
	for i := range r.watches {
		all = append(all, round{r.calls, r.queued, slices.Delete(slices.Clone(r.watches), i, i+1)})
	}
	return all
}

func smallerCalls(c call) (all []call) {
	vary := func(applies bool, change func(*call)) {
		if variant := c; applies {
			change(&variant)
			all = append(all, variant)
		}
	}
	for body := range smaller(c.Body, smallerCalls) {
		vary(true, func(c *call) { c.Body = body })
	}
	for script := range smaller(c.Script, func(statement) []statement { return nil }) {
		vary(c.Bulk == nil, func(c *call) { c.Script = script })
	}
	vary(c.CancelAt > 0, func(c *call) { c.CancelAt = 0 })
	vary(c.Alone, func(c *call) { c.Alone = false })
	vary(c.Prepared, func(c *call) { c.Prepared = false })
	vary(c.Breaks, func(c *call) { c.Breaks = false })
	vary(c.GivesUp, func(c *call) { c.GivesUp = false })
	vary(c.Ending != commits, func(c *call) { c.Ending = commits })
	return all
}
