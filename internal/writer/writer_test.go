package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/conn/conntest"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/value"
)

var must = conntest.Must

// fixture is a writer inside a synctest bubble, where calls queue in the order in which they are started.
type fixture struct {
	*Writer
	t       *testing.T
	outside *conn.Conn
	gate    countingGate
}

type countingGate struct {
	OpenGate
	entered, left int
	refusal       error
}

func (g *countingGate) Enter(context.Context) error {
	if g.refusal == nil {
		g.entered++
	}
	return g.refusal
}

func (g *countingGate) Leave(int64) { g.left++ }

func inBubble(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		db, outside := conntest.New(t)
		w, err := Open(t.Context(), db)
		must(t, err)
		f := &fixture{Writer: w, t: t, outside: outside}
		w.Start(&f.gate, func(time.Duration) {})
		test(t, f)
		synctest.Wait()
		if !w.closed.Load() {
			conntest.Equal(t, w.holder == nil && w.queue.Front() == nil && !w.group.open, true)
			must(t, w.Close(func() {}))
		}
		conntest.Equal(t, [2]int{f.gate.left, int(w.inFlight.Load())}, [2]int{f.gate.entered, 0})
	})
}

// start returns once call has ended or waits.
func start(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	synctest.Wait()
	return result
}

func (f *fixture) exec(ctx context.Context, query string) <-chan error {
	return start(func() error {
		_, err := f.Exec(ctx, query, &value.Args{}, nil)
		return err
	})
}

func (f *fixture) insert(a any) <-chan error {
	return f.exec(f.t.Context(), fmt.Sprintf("INSERT INTO t VALUES (%v)", a))
}

// session inserts a, and then holds the writer until end is called.
func (f *fixture) session(a int) (end func(error) <-chan error) {
	outcome := make(chan error, 1)
	result := start(func() error {
		s, err := f.Begin(f.t.Context(), caller.Method("Write"), false)
		if err != nil {
			return err
		}
		c, err := s.Root().Lock(f.t.Context())
		if err == nil {
			_, err = c.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", a), &value.Args{})
			err = s.Unlock(err)
		}
		return s.End(cmp.Or(err, <-outcome))
	})
	return func(err error) <-chan error {
		outcome <- err
		synctest.Wait()
		return result
	}
}

func (f *fixture) committed(want string, commits int64) {
	f.t.Helper()
	conntest.Equal(f.t, conntest.Contents(f.t, f.outside), want)
	conntest.Equal(f.t, f.Stats().Commits, commits)
}

func is(t *testing.T, result <-chan error, want error) {
	t.Helper()
	if err := <-result; !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestNoMemberHearsOfItsResultBeforeTheCommit(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		first, second, clash, last := f.session(1), f.insert(2), f.insert(1), f.session(3)
		firstResult := first(nil)
		conntest.Equal(t, len(firstResult)+len(second)+len(clash), 0)
		f.committed("", 0)
		is(t, last(nil), nil)
		is(t, firstResult, nil)
		is(t, second, nil)
		is(t, clash, dberr.ErrUnique)
		f.committed("1,2,3", 1)
	})
}

func TestAFailedSessionUndoesOnlyItself(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		first, second, third, fourth := f.session(1), f.insert(2), f.session(3), f.insert(4)
		is(t, first(io.EOF), io.EOF)
		is(t, third(io.EOF), io.EOF)
		is(t, second, nil)
		is(t, fourth, nil)
		f.committed("2,4", 1)
	})
}

func TestADroppedTransactionAbortsItsMembersButNotTheQueue(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		first, culprit, later := f.session(1), f.exec(t.Context(), "INSERT OR ROLLBACK INTO t VALUES (1)"), f.insert(2)
		is(t, first(nil), dberr.ErrAborted)
		is(t, culprit, dberr.ErrUnique)
		is(t, later, nil)
		f.committed("2", 1)
	})
}

func TestWhatEndsAGroup(t *testing.T) {
	for name, test := range map[string]struct {
		queue   func(*fixture) <-chan error
		commits int64
	}{
		"nothing":               {func(f *fixture) <-chan error { return f.insert(2) }, 1},
		"a write that is alone": {func(f *fixture) <-chan error { return f.exec(Alone(f.t.Context()), "INSERT INTO t VALUES (2)") }, 3},
		"a change of schema":    {func(f *fixture) <-chan error { return f.exec(f.t.Context(), "CREATE TABLE u(a)") }, 3},
		"its size": {func(f *fixture) (last <-chan error) {
			for range maxGroupSize - 1 {
				last = f.insert("NULL")
			}
			return last
		}, 2},
		"its age": {func(f *fixture) <-chan error {
			end := f.session(2)
			return start(func() error {
				time.Sleep(2 * MaxGroupAge)
				return <-end(nil)
			})
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, f *fixture) {
				first, middle, last := f.session(1), test.queue(f), f.insert(3)
				is(t, first(nil), nil)
				is(t, middle, nil)
				is(t, last, nil)
				conntest.Equal(t, f.Stats().Commits, test.commits)
			})
		})
	}
}

func TestAWaitEndsWithItsContextOrAtTheBusyTimeout(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithCancel(t.Context())
		began, holder, cancelled, expired := time.Now(), f.session(1), f.exec(ctx, "INSERT INTO t VALUES (2)"), f.insert(3)
		time.Sleep(time.Second)
		patient := f.insert(4)
		cancel()
		is(t, cancelled, context.Canceled)
		is(t, expired, dberr.ErrBusy)
		conntest.Equal(t, time.Since(began), conntest.BusyTimeout)
		is(t, holder(nil), nil) // it kept no finished work waiting
		is(t, patient, nil)
		f.committed("1,4", 1)
	})
}

func TestASessionThatKeepsMembersWaitingIsEvicted(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		began, first, slow := time.Now(), f.session(1), f.session(2)
		is(t, first(nil), nil)
		conntest.Equal(t, time.Since(began), conntest.BusyTimeout*9/10)
		is(t, f.insert(3), nil)
		is(t, slow(nil), dberr.ErrAborted)
		f.committed("1,3", 2)
	})
}

func TestARefusalAtTheGateWritesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.gate.refusal = io.EOF
		is(t, f.insert(1), io.EOF)
		is(t, f.session(2)(nil), io.EOF)
		f.committed("", 0)
	})
}

func TestAnExclusionWaitsForTheGroupAndHoldsTheQueue(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		var inner context.Context
		var exclusion Exclusion
		first := f.session(1)
		excluded := start(func() (err error) {
			inner, exclusion, err = f.Exclude(t.Context(), caller.Method("Maintain"))
			return err
		})
		later := f.insert(2)
		is(t, first(nil), nil)
		is(t, excluded, nil)
		is(t, f.exec(inner, "INSERT INTO t VALUES (3)"), dberr.ErrNested)
		f.committed("1", 1)
		exclusion.Release()
		is(t, later, nil)
	})
}

func TestCloseServesTheQueueAndRefusesTheRest(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		first, queued := f.session(1), f.insert(2)
		closed := start(func() error { return f.Close(func() {}) })
		is(t, f.insert(3), dberr.ErrClosed)
		is(t, first(nil), nil)
		is(t, queued, nil)
		is(t, closed, nil)
		f.committed("1,2", 1)
	})
}
