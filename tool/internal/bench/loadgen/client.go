package loadgen

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// client is one goroutine's state. Nobody else touches it during a round.
type client struct {
	source      generate.Source
	tasks       []task
	totalWeight int
	classify    func(error) target.ErrorKind
	// quota is the most calls that the client makes in a round.
	quota int64
	// cutOff says that the context ends with the round, which is then no call's fault.
	cutOff bool
	// arrivals is nil in a closed loop. Otherwise it gives the time at which each call is due.
	arrivals <-chan time.Duration
	// stopped is when the client's last call returned, since the round's start.
	stopped time.Duration

	_ [64]byte // keeps the next client's source off this one's cache line
}

// task is one client's share of an operation.
type task struct {
	*operation
	call        target.Call
	args        []sqlvalue.Value
	weightBound int
	tally
	recorder recorder
}

type tally struct {
	onTime, late          int64 // right answers, before and after the round's end
	acknowledged, inDoubt int64
	longest               time.Duration
	failures              map[target.ErrorKind]results.Failure
}

var errRoundOver = errors.New("the round is over")

// run calls until its quota is used or a call returns after the round's end.
// Each call is timed from the end of the one before, and the first from the
// round's start, so no wait goes uncounted, not even the wait to be scheduled.
// At a fixed rate it runs until the arrivals end, and times each call from when it was due.
func (c *client) run(ctx context.Context, start time.Time, duration time.Duration) {
	startMilli := start.UnixMilli()
	var now time.Duration
	for left := c.quota; c.arrivals != nil || now < duration && left > 0; left-- {
		if c.arrivals != nil {
			due, more := <-c.arrivals
			if !more {
				now = max(now, duration)
				break
			}
			now = due
		}
		t := c.choose()
		c.source.UnixMilli = startMilli + now.Milliseconds()
		t.generate(&c.source)
		answer, err := t.call(ctx, t.args)

		before := now
		now = time.Since(start)
		if c.cutOff && now >= duration && errors.Is(context.Cause(ctx), errRoundOver) {
			break
		}
		t.longest = max(t.longest, now-before)
		if err != nil {
			t.fail(c.kindOf(ctx, err), err)
			continue
		}
		if !t.accept(answer, t.args, now-before) {
			continue
		}
		if now < duration {
			t.onTime++
		} else {
			t.late++
		}
	}
	c.stopped = now
}

func (c *client) choose() *task {
	i := 0
	if len(c.tasks) > 1 {
		for n := c.source.IntN(c.totalWeight); n >= c.tasks[i].weightBound; {
			i++
		}
	}
	return &c.tasks[i]
}

func (c *client) kindOf(ctx context.Context, err error) target.ErrorKind {
	if ctx.Err() != nil {
		return target.Timeout
	}
	return c.classify(err)
}

func (t *task) generate(source *generate.Source) {
	for next := 0; next < len(t.args); next += len(t.generators) {
		for i, generator := range t.generators {
			generator(&t.args[next+i], source)
		}
	}
}

// accept records a call that returned no error, and says whether its answer was right.
func (t *task) accept(answer target.Answer, args []sqlvalue.Value, took time.Duration) bool {
	t.acknowledged += answer.Rows
	if err := t.verify(answer, args); err != nil {
		t.fail(target.WrongAnswer, err)
		return false
	}
	t.recorder.record(took)
	return true
}

func (t *task) verify(answer target.Answer, args []sqlvalue.Value) error {
	check := &t.Check
	switch {
	case check.Count && answer.Rows != check.Want.Rows:
		return fmt.Errorf("got %d rows, expected %d", answer.Rows, check.Want.Rows)
	case check.Checksum && answer.Sum != check.Want.Sum:
		return errors.New("the rows' checksum differs from that of the data")
	case check.Key && answer.Sum != uint64(answer.Rows)*args[0].Digest():
		return fmt.Errorf("got a row whose key is not %#v", args[0].Any())
	}
	return nil
}

func (t *task) fail(kind target.ErrorKind, err error) {
	failure := results.Failure{Count: 1}
	if _, seen := t.failures[kind]; !seen {
		failure.Example = err.Error()
	}
	t.failures = results.AddFailure(t.failures, kind, failure)
	if kind.InDoubt() {
		t.inDoubt += int64(t.Repeats)
	}
}
