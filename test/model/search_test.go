package model

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// A search looks for the order in which a round's calls took effect. No caller can see that order,
// so any will do in which a call comes after those that had returned before it began.
type search struct {
	reference *reference
	round     []event
	contents  []string // of the library's file after the round

	deadEnds map[string]bool
	nearest  *failure           // what stopped the order that came furthest
	left     int                // and how many calls it had not placed
	misfits  map[int64]*failure // by when it began, each call's first difference; nil once it has fitted somewhere

	final state
	notes []string // the refusals and exceptions in the order that was found
}

// explain returns the finished search, or a failure if no order explains the round.
func explain(r *reference, start state, round []event, contents []string, sightings []sighting) (*search, *failure) {
	s := &search{reference: r, round: round, contents: contents, deadEnds: map[string]bool{}, misfits: map[int64]*failure{}}
	// The likeliest order is tried first.
	rank := func(e event) int {
		switch {
		case e.call.onlyReads():
			return 0
		case e.call.Via == viaProcess:
			return 2
		default:
			return 1
		}
	}
	pending := slices.SortedFunc(slices.Values(round), func(a, b event) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.got.began, b.got.began))
	})
	if s.extend(start, pending, sightings) {
		return s, nil
	}
	// A write that fits nowhere is the likely cause, and the order that came furthest may be a false one.
	var blamed *failure
	for _, e := range pending {
		switch f := s.misfits[e.got.began]; {
		case f == nil || e.call.onlyReads():
		case blamed == nil:
			blamed = f
		default:
			blamed.detail += "\n\nNor does this fit anywhere: " + f.detail
		}
	}
	return nil, cmp.Or(blamed, s.nearest)
}

// extend reports whether the pending calls can lead from now to the library's contents,
// through states that the watchers have yielded.
func (s *search) extend(now state, pending []event, unexplained []sighting) bool {
	unexplained = s.passThrough(now, unexplained)
	if len(pending) == 0 {
		s.final = now
		return s.agrees(compareContents(s.contents, s.reference.contents(now)), 0) && s.agrees(checkYields(unexplained), -1)
	}
	if len(s.deadEnds) > 0 && s.deadEnds[s.position(now, pending, unexplained)] {
		return false
	}
	for i, e := range pending {
		if slices.ContainsFunc(pending, func(o event) bool { return o.got.ended < e.got.began }) {
			continue
		}
		rest := slices.Delete(slices.Clone(pending), i, i+1)
		placed := false
		for next, notes := range s.successors(now, e, len(pending)) {
			if s.extend(next, rest, unexplained) {
				s.notes = append(s.notes, notes...)
				return true
			}
			placed = true
		}
		if placed && e.inert() && exceptionFor(e, s.round) != cancelledLate {
			break // it changes nothing, so a later place would be no better
		}
	}
	s.deadEnds[s.position(now, pending, unexplained)] = true
	return false
}

func (s *search) position(now state, pending []event, unexplained []sighting) string {
	key := fmt.Sprint(s.reference.contents(now), unexplained)
	for _, e := range pending {
		key += fmt.Sprint(" ", e.got.began)
	}
	return key
}

// successors yields each state that e can have left behind, had it run now.
func (s *search) successors(now state, e event, left int) iter.Seq2[state, []string] {
	return func(yield func(state, []string) bool) {
		excuse := exceptionFor(e, s.round)
		for order := range interleavings(goroutinesOf(e.call, e.got)) {
			o := s.reference.run(now, e.call, order)
			difference := compare(e.call, e.got, o.want)
			if excuse == cancelledLate && !yield(o.next, []string{excuse.label()}) {
				return
			}
			if difference != nil && excuse != "" {
				break
			}
			if _, tried := s.misfits[e.got.began]; !tried || difference == nil {
				s.misfits[e.got.began] = difference
			}
			if s.agrees(difference, left) && (!yield(o.next, labels(o.refusals)) || e.inert()) {
				return
			}
		}
		if excuse != "" {
			yield(now, []string{excuse.label()})
		}
	}
}

func (s *search) agrees(difference *failure, left int) bool {
	if difference != nil && (s.nearest == nil || left < s.left) {
		s.nearest, s.left = difference, left
	}
	return difference == nil
}

// goroutinesOf returns the answers of the goroutines that shared the Tx of c. A call has one such set at most.
func goroutinesOf(c call, got answer) []answer {
	for i, step := range c.Body {
		switch {
		case step.Via != viaGoroutines:
		case i < len(got.Body):
			return got.Body[i].Body
		default: // the library never came so far
			return make([]answer, len(step.Body))
		}
	}
	return nil
}

// interleavings yields each order of the answers that their times allow.
func interleavings(answers []answer) iter.Seq[[]int] {
	all := make([]int, len(answers))
	for i := range all {
		all[i] = i
	}
	slices.SortFunc(all, func(i, j int) int { return cmp.Compare(answers[i].ended, answers[j].ended) })
	return func(yield func([]int) bool) {
		var permute func(order, pending []int) bool
		permute = func(order, pending []int) bool {
			if len(pending) == 0 {
				return yield(order)
			}
			for at, i := range pending {
				mayBeNext := answers[i].began <= answers[pending[0]].ended
				if mayBeNext && !permute(append(slices.Clip(order), i), slices.Delete(slices.Clone(pending), at, at+1)) {
					return false
				}
			}
			return true
		}
		permute(nil, all)
	}
}
