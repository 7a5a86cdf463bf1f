package indexes

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/queryplan"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

const (
	// An operation gets as many calls as its time allows, within these bounds.
	fewestCalls, mostCalls = 3, 48
	longestAllowance       = 400 * time.Millisecond
	// Each call counts with its quickest pass, so that what else the machine does is left out.
	fewestPasses, mostPasses = 2, 5
	// A plan that takes this many times as long as the original, and a second more, is given up.
	hopeless = 10
)

// timing is what an operation's calls did under one plan.
type timing struct {
	mean time.Duration
	answer
	reads []string
	// timedOut says that mean is only a lower bound.
	timedOut bool
	// wrong says that the answer is not the original one.
	wrong bool
}

// timingOf measures op under the indexes that are shown, unless it has been measured with the same plan.
// So an operation that an index does not touch adds no noise to the verdict on it.
func (s *search) timingOf(op *operation) (*timing, error) {
	plan, access, err := s.planOf(op)
	if known := op.timings[plan]; err != nil || known != nil {
		return known, err
	}
	t := &timing{reads: access.Reads}
	limit := time.Second + hopeless*op.original.mean*time.Duration(len(op.calls))
	if err := s.measure(op, t, limit); err != nil {
		return nil, err
	}
	if t.timedOut {
		t.mean = max(t.mean, 2*op.original.mean)
	} else if t.rows != op.original.rows && !op.unchecked {
		// Perhaps it reads the clock, or calls random.
		again := &timing{}
		if err := s.measure(op, again, limit); err != nil {
			return nil, err
		}
		op.unchecked = again.rows != t.rows && !again.timedOut || op.readsTheClock()
		t.wrong = !op.unchecked
	}
	op.timings[plan] = t
	return t, nil
}

var clock = regexp.MustCompile(`(?i)'now'|\bcurrent_(time|date|timestamp)\b|\b(unixepoch|julianday|datetime|time)\(\s*\)`)

// readsTheClock leaves out writes, whose answer is the rows that they change and not the values that they store.
func (op *operation) readsTheClock() bool {
	return slices.ContainsFunc(op.queries, func(q queryplan.Query) bool {
		return clock.MatchString(q.SQL) && schema.HasKeyword(q.SQL, "select", "where", "returning")
	})
}

// planOf returns a text that differs whenever op's work does.
func (l *lab) planOf(op *operation) (_ string, all queryplan.Access, _ error) {
	var text strings.Builder
	for _, q := range op.queries {
		plan, planErr := queryplan.Explain(l.conn, l.schema, q)
		access, err := queryplan.AccessOf(l.conn, q)
		if err := errors.Join(planErr, err); err != nil {
			return "", all, err
		}
		slices.Sort(access.Writes)
		fmt.Fprintf(&text, "%q %q %q\n", plan.Steps, access.Reads, access.Writes)
		all.Reads, all.Tables = append(all.Reads, access.Reads...), append(all.Tables, access.Tables...)
	}
	return text.String(), all, nil
}

// timeOriginal chooses op's calls, and learns their answer and their time on the database as it is.
func (s *search) timeOriginal(op *operation, patience time.Duration) error {
	t := &timing{}
	began := time.Now()
	err := s.within(patience, t, func() error {
		return s.withCaller(op, func(c *caller) error {
			var spent time.Duration
			for len(op.calls) < mostCalls && (spent < s.allowance/fewestPasses || len(op.calls) < fewestCalls && spent < patience/(4*fewestCalls)) {
				op.calls = append(op.calls, op.draw())
				took, err := c.call(op.calls[len(op.calls)-1])
				if spent += took; err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err == nil && t.timedOut && len(op.calls) > 1 {
		op.calls, t.timedOut = op.calls[:len(op.calls)-1], false
	}
	if err == nil && !t.timedOut {
		err = s.measure(op, t, 2*patience)
	}
	if err != nil {
		return err
	}
	if op.unchecked = t.timedOut; t.timedOut {
		t.mean = time.Since(began) / time.Duration(max(len(op.calls), 1))
	}
	plan, access, err := s.planOf(op)
	t.reads, op.tables = access.Reads, access.Tables
	op.original, op.timings[plan] = t, t
	return err
}

// measure gives up if the first pass, which reads the answer, takes longer than the limit.
func (s *search) measure(op *operation, t *timing, limit time.Duration) error {
	return s.withCaller(op, func(c *caller) error {
		quickest := slices.Repeat([]time.Duration{limit}, len(op.calls))
		var spent time.Duration
		pass := func() error {
			for i, args := range op.calls {
				took, err := c.call(args)
				if err != nil {
					return err
				}
				spent, quickest[i] = spent+took, min(quickest[i], took)
			}
			return nil
		}
		c.answer = &t.answer
		err := s.within(limit, t, pass)
		c.answer = nil
		for n := 1; err == nil && !t.timedOut && n < mostPasses && (spent < s.allowance || n < fewestPasses && spent < 2*s.allowance); n++ {
			err = pass()
		}
		for _, took := range quickest {
			t.mean += took
		}
		t.mean = max(t.mean/time.Duration(len(quickest)), 1)
		return err
	})
}

// within notes in t if it had to interrupt run.
func (l *lab) within(limit time.Duration, t *timing, run func() error) error {
	outer := l.conn.GetInterrupt()
	ctx, cancel := context.WithTimeout(outer, limit)
	defer cancel()
	l.conn.SetInterrupt(ctx)
	defer l.conn.SetInterrupt(outer)
	err := run()
	if errors.Is(err, sqlite3.INTERRUPT) && outer.Err() == nil {
		t.timedOut, err = true, nil
	}
	return err
}
