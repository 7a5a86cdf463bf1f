package indexes

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/queryplan"
)

const (
	// An index must save this share of the workload's time, and more for each term, since it also takes space and memory.
	indexPrice, termPrice = 0.003, 0.001
	// A covering index that would double the file must save this share more, since one connection hardly feels what that does to the cache.
	sizePrice = 0.3
	// noise is the share of an operation's time by which two timings of it may differ by chance.
	noise = 0.08
	// leastGain is the least that is worth a change to the user's schema.
	leastGain = 1.03
)

// search improves a set of candidates one move at a time, for as long as a move helps.
type search struct {
	lab
	operations []*operation
	deadline   time.Time
	// allowance is the time for measuring one operation under one plan.
	allowance  time.Duration
	candidates []*candidate

	// original is the database as it is. best has statistics too.
	original, best *trial
}

// trial is the workload under one set of candidates.
type trial struct {
	set     []*candidate
	timings []*timing // by operation
	// wrong lists the operations whose answer has changed.
	wrong []*operation
}

func (s *search) run(ctx context.Context) error {
	left := time.Until(s.deadline)
	s.allowance = min(left/time.Duration(20*len(s.operations)), longestAllowance)
	original := &trial{}
	for _, op := range s.operations {
		if err := s.timeOriginal(op, time.Until(s.deadline)/8); err != nil {
			return err
		}
		original.timings = append(original.timings, op.original)
	}
	s.original = original
	if err := queryplan.WithPlanner(ctx, s.schema, true, s.propose); err != nil || len(s.candidates) == 0 {
		return err
	}
	err := s.analyze("main")
	if err == nil {
		s.best, err = s.try(nil)
	}
	for before := (*trial)(nil); err == nil && before != s.best; {
		before = s.best
		err = s.sweep()
	}
	return err
}

func (s *search) propose(planner *queryplan.Planner) error {
	for _, op := range s.operations {
		for _, q := range op.queries {
			proposed, err := planner.Candidates(q)
			if err != nil && !errors.Is(err, sqlite3.ERROR) { // as for a table of SQLite's own, which the planner lacks
				return err
			}
			for _, p := range proposed {
				i := slices.IndexFunc(s.candidates, func(c *candidate) bool { return c.Same(p) })
				if i < 0 {
					i, s.candidates = len(s.candidates), append(s.candidates, &candidate{Candidate: p})
				}
				op.candidates = append(op.candidates, s.candidates[i])
			}
		}
	}
	return nil
}

// sweep tries the plain candidates of every operation before any covering one, so that a search which runs out of time has the large gains.
func (s *search) sweep() error {
	for _, covering := range []bool{false, true} {
		for left := slices.Clone(s.operations); len(left) > 0; {
			op := slices.MaxFunc(left, func(a, b *operation) int { return cmp.Compare(s.shareOfTime(a), s.shareOfTime(b)) })
			if s.shareOfTime(op) < indexPrice {
				break
			}
			if err := s.improve(op, covering); err != nil {
				return err
			}
			left = slices.DeleteFunc(left, func(other *operation) bool { return other == op })
		}
	}
	for _, c := range s.best.set {
		if err := s.consider(without(s.best.set, c)); err != nil {
			return err
		}
	}
	return nil
}

// improve tries each of op's candidates: added, and in place of each index on its table. Then it lets
// the planner choose among them all, since a join may gain only from several together.
func (s *search) improve(op *operation, covering bool) error {
	var all []*candidate
	for _, c := range op.candidates {
		if c.Covering && !covering {
			continue
		}
		if c.name == "" && !c.unbuildable {
			if err := s.build(c); errors.Is(err, sqlite3.ERROR) {
				c.unbuildable = true
			} else if err != nil {
				return err
			}
		}
		if c.unbuildable {
			continue
		}
		all = append(all, c)
		sets := [][]*candidate{s.with(s.best.set, c)}
		for _, other := range s.best.set {
			if other.Table == c.Table && other != c {
				sets = append(sets, s.with(without(s.best.set, other), c))
			}
		}
		for _, set := range sets {
			if err := s.consider(set); err != nil {
				return err
			}
		}
	}
	return s.consider(s.with(s.best.set, all...))
}

// with keeps the candidates in one order.
func (s *search) with(set []*candidate, more ...*candidate) []*candidate {
	return slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool { return !slices.Contains(set, c) && !slices.Contains(more, c) })
}

func without(set []*candidate, c *candidate) []*candidate {
	return slices.DeleteFunc(slices.Clone(set), func(other *candidate) bool { return other == c })
}

// consider takes set, less the candidates that nothing reads, if that is better than the best.
func (s *search) consider(set []*candidate) error {
	t, err := s.try(set)
	for err == nil {
		read := slices.DeleteFunc(slices.Clone(t.set), func(c *candidate) bool { return s.readers(t, c.name) == nil })
		if len(read) == len(t.set) {
			break
		}
		t, err = s.try(read)
	}
	if err == nil && cmp.Or(len(t.wrong)-len(s.best.wrong), cmp.Compare(s.cost(t), s.cost(s.best))) < 0 {
		s.best = t
	}
	return err
}

func (s *search) try(set []*candidate) (t *trial, err error) {
	t = &trial{set: set}
	for _, op := range s.operations {
		var key strings.Builder
		for _, c := range set {
			if slices.Contains(op.tables, c.Table.Name) {
				key.WriteString(c.name + "\x00")
			}
		}
		timing := op.byIndexes[key.String()]
		if timing == nil {
			if err := s.show(set); err != nil {
				return nil, err
			}
			if timing, err = s.timingOf(op); err != nil {
				return nil, err
			}
			op.byIndexes[key.String()] = timing
		}
		if t.timings = append(t.timings, timing); timing.wrong && !op.unchecked {
			t.wrong = append(t.wrong, op)
		}
	}
	return t, nil
}

// groupTimes returns the mean time of a call in each group of clients.
func (s *search) groupTimes(t *trial) []float64 {
	times := make([]float64, s.operations[len(s.operations)-1].group+1)
	for i, op := range s.operations {
		times[op.group] += op.share * t.timings[i].mean.Seconds()
	}
	return times
}

// logTime weighs the groups alike, as the races do, so that slowing a few writers for many readers does not pay.
func (s *search) logTime(t *trial) (sum float64) {
	times := s.groupTimes(t)
	for _, seconds := range times {
		sum += math.Log(seconds)
	}
	return sum / float64(len(times))
}

func (s *search) gain(t *trial) float64 { return math.Exp(s.logTime(s.original) - s.logTime(t)) }

// cost adds the price of each index. A wider one must also beat the noise in the operations that read it.
func (s *search) cost(t *trial) float64 {
	cost, times := s.logTime(t), s.groupTimes(t)
	for _, c := range t.set {
		cost += indexPrice + termPrice*float64(len(c.Terms))
		if c.Covering {
			cost += sizePrice * float64(c.bytes) / float64(s.bytes)
		}
	}
	for i, op := range s.operations {
		terms := 0
		for _, c := range t.set {
			if slices.Contains(t.timings[i].reads, c.name) {
				terms += len(c.Terms)
			}
		}
		cost += noise * math.Sqrt(float64(terms)) * op.share * t.timings[i].mean.Seconds() / times[op.group] / float64(len(times))
	}
	return cost
}

func (s *search) shareOfTime(op *operation) float64 {
	times := s.groupTimes(s.best)
	return op.share * s.best.timings[slices.Index(s.operations, op)].mean.Seconds() / times[op.group] / float64(len(times))
}
