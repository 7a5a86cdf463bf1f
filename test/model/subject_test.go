package model

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace"
)

// patience is the busy timeout. No call waits so long unless it is stuck, so ErrBusy is a failure.
const patience = 30 * time.Second

// hotAfter is how many grouped runs of a statement it takes before the library may skip its savepoint.
const hotAfter = 32

// The subject is the library under test.
type subject struct {
	db       *litepace.DB // nil between a Close and the next round
	prepared *preparer
	closer   io.Closer
	standIn  *preparer // nil unless the database is opened through package stdlib
	path     string
	process  *process
	tally    tally
	runs     map[string]int // of each statement in a queued round, since the DB was opened
	clock    atomic.Int64
}

func (s *subject) open(ctx context.Context) (err error) {
	if s.db != nil {
		return nil
	}
	options := litepace.Options{BusyTimeout: patience, Readers: 2, Logger: slog.New(slog.DiscardHandler)}
	if s.standIn != nil {
		s.standIn = &preparer{}
		s.standIn.std, s.db, err = openStandIn(s.path, options)
		s.closer = s.standIn.std
	} else {
		s.db, err = litepace.Open(ctx, s.path, options)
		s.closer = s.db
	}
	if err != nil {
		return err
	}
	s.prepared, s.runs = &preparer{std: s.db.SQL()}, map[string]int{}
	return nil
}

func (s *subject) close() error {
	if s.db == nil {
		return nil
	}
	defer func() { s.db = nil }()
	return s.closer.Close()
}

func (s *subject) backupPath() string {
	return filepath.Join(filepath.Dir(s.path), fmt.Sprintf("backup-%d.db", s.clock.Add(1)))
}

// play runs a round, and returns an answer for each call.
func (s *subject) play(ctx context.Context, r round) ([]answer, error) {
	before := s.db.Stats()
	answers := make([]answer, len(r.calls))
	var running sync.WaitGroup
	launch := func() {
		for i, c := range r.calls {
			var done atomic.Bool
			waits := s.db.Stats().WriteWaits
			running.Go(func() {
				defer done.Store(true)
				answers[i] = s.call(ctx, c)
			})
			if r.queued && c.Via != viaProcess {
				briefly(func() bool { return done.Load() || s.db.Stats().WriteWaits > waits })
			}
		}
	}
	var err error
	if r.queued {
		err = s.db.Write(ctx, func(context.Context, *litepace.Tx) error { launch(); return nil })
	} else {
		launch()
	}
	running.Wait()
	if err != nil && classOf(err) != aborted {
		return nil, fmt.Errorf("an empty Write: %w", err)
	}
	after := s.db.Stats()
	joined := int(after.Writes - before.Writes - (after.Commits - before.Commits))
	if r.queued {
		joined = max(joined-1, 0) // to join the empty Write alone does not count
		s.countHotFailures(r, answers)
	}
	s.tally[sharedCommits] += joined
	for _, c := range r.calls {
		if c.Via == viaClose {
			return answers, s.close()
		}
	}
	return answers, nil
}

func (s *subject) countHotFailures(r round, answers []answer) {
	for i, c := range r.calls {
		if c.Via != viaExec && c.Via != viaSQLExec {
			continue
		}
		query, _ := c.text()
		if s.runs[query]++; s.runs[query] > hotAfter && answers[i].Err != success {
			s.tally[hotFailures]++
		}
	}
}

// briefly waits for a condition that only makes a run easier to repeat.
func briefly(condition func() bool) {
	for start := time.Now(); !condition() && time.Since(start) < 20*time.Millisecond; {
		runtime.Gosched()
	}
}

// timed turns a panic of the library into an answer, so that it too gets a seed and a shrunken program.
func (s *subject) timed(run func() answer) (a answer) {
	began := s.clock.Add(1)
	defer func() {
		if cause := recover(); cause != nil {
			a = answer{Err: "a panic", Detail: fmt.Sprintf("%v\n%s", cause, debug.Stack())}
		}
		a.began, a.ended = began, s.clock.Add(1)
	}()
	return run()
}

// meddler is a context that acts whenever the library asks for its error.
// That reaches moments inside a call which a timer would seldom hit.
type meddler struct {
	context.Context
	cancel   func()
	cancelAt int
	dawdles  bool
	checks   atomic.Int32
}

func (m *meddler) Err() error {
	const slowChecks = 16
	switch n := int(m.checks.Add(1)); {
	case n == m.cancelAt:
		defer m.cancel() // just after the library has looked
	case m.dawdles && n <= slowChecks:
		time.Sleep(100 * time.Microsecond)
	}
	return m.Context.Err()
}

func meddle(ctx context.Context, c call) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	return &meddler{Context: ctx, cancel: cancel, cancelAt: c.CancelAt, dawdles: c.Dawdles}, cancel
}
