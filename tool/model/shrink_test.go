package model

import (
	"iter"
	"slices"
	"time"
)

// shrink returns the smallest part of p that it finds, in the time given, to fail as p did.
func shrink(p program, f *failure, limit time.Duration, run func(program) *failure) (program, *failure) {
	deadline := time.Now().Add(limit)
	p = p[:f.round+1]
	// Each pass goes on from the position of its last success, since what lay before has been tried.
	for skip, progress := 0, false; time.Now().Before(deadline); {
		position, found := 0, false
		for candidate := range smallerPrograms(p) {
			if position++; position <= skip {
				continue
			}
			if time.Now().After(deadline) {
				break
			}
			if again := run(candidate); again != nil && again.symptom == f.symptom {
				p, f, found = candidate[:again.round+1], again, true
				break
			}
		}
		switch {
		case found:
			skip, progress = position-1, true
		case progress:
			skip, progress = 0, false
		default:
			return p, f
		}
	}
	return p, f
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
		all = append(all, round{calls, r.queued})
	}
	if r.queued {
		all = append(all, round{calls: r.calls})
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
	vary(c.GivesUp, func(c *call) { c.GivesUp = false })
	vary(c.Ending != commits, func(c *call) { c.Ending = commits })
	return all
}
