package writer

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// Level is a session's transaction, or a savepoint in it. Undoing a savepoint undoes whatever ran
// while it was open, so the calls of other goroutines wait until it has closed.
type Level struct {
	session *Session
	outer   *Level
	depth   int
	closed  bool
	owner   caller.Goroutine // whose callback is running at this level
}

// claim is a call that waits for deeper levels to close.
type claim struct {
	level     *Level
	marked    *Level // by its context
	goroutine caller.Goroutine
	settled   atomic.Bool // whoever sets it decides: the session to grant it, the caller to give up
	granted   chan struct{}
}

// mayRun counts a call on an outer level as part of the top one if it comes from that one's callback.
func (s *Session) mayRun(c *claim) bool {
	return c.level == s.top || c.marked == s.top || c.goroutine == s.top.owner || c.level.usable() != nil
}

// handOver passes s.mu to the first claim that may run, or else unlocks it.
func (s *Session) handOver() {
	for i := 0; i < len(s.claims); {
		c := s.claims[i]
		if !c.settled.Load() && !s.mayRun(c) {
			i++
			continue
		}
		if s.claims = slices.Delete(s.claims, i, i+1); c.settled.CompareAndSwap(false, true) {
			close(c.granted)
			return
		}
	}
	s.mu.Unlock()
}

// Mark is [Session.Mark], and makes calls with the context part of l.
func (l *Level) Mark(ctx context.Context) context.Context {
	return context.WithValue(l.session.Mark(ctx), l.session, l)
}

func (l *Level) usable() error {
	if l.closed {
		return sql.ErrTxDone
	}
	return l.session.usable()
}

// Lock returns the connection, watching ctx, for use until [Level.Unlock].
func (l *Level) Lock(ctx context.Context) (*conn.Conn, error) {
	s := l.session
	if s.mu.Lock(); s.top != l {
		if err := l.awaitTurn(ctx); err != nil {
			return nil, err
		}
	}
	return s.admit(ctx, l.usable())
}

// awaitTurn is called with the session's lock, and keeps it unless there is an error.
func (l *Level) awaitTurn(ctx context.Context) (err error) {
	s := l.session
	c := &claim{level: l, goroutine: caller.CurrentGoroutine(), granted: make(chan struct{})}
	if c.marked, _ = ctx.Value(s).(*Level); s.mayRun(c) {
		return nil
	}
	s.claims = append(s.claims, c)
	s.handOver()
	select {
	case <-c.granted:
		return nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(s.w.db.BusyTimeout):
		err = dberr.New(dberr.Busy, "", "waited %v for another goroutine's nested Write on the same Tx; "+
			"calls that are part of a nested Write need its Tx or its context", s.w.db.BusyTimeout)
	}
	if c.settled.CompareAndSwap(false, true) {
		return err
	}
	<-c.granted
	return nil
}

// Unlock ends a use of the connection that had the given outcome, and returns its result.
func (l *Level) Unlock(outcome error) error { return l.session.Unlock(outcome) }

var errUnfinished = errors.New("the callback panicked")

// Nest runs work inside a savepoint, which is undone if work fails or panics. The caller holds the lock.
func (s *Session) Nest(work func(inner *Level) error) (err error) {
	inner := &Level{session: s, outer: s.top, depth: s.top.depth + 1}
	if err := s.w.conn.OpenSavepoint(inner.depth); err != nil {
		return err
	}
	s.top, err = inner, errUnfinished
	defer func() { err = inner.close(err) }()
	return work(inner)
}

// Callback runs the user's code at level l, and gives up the lock for that time.
func (l *Level) Callback(fn func() error) error {
	s := l.session
	l.owner = caller.CurrentGoroutine()
	s.handOver()
	defer s.mu.Lock()
	return fn()
}

func (l *Level) close(err error) error {
	s := l.session
	if unusable := l.usable(); unusable != nil {
		if err == nil {
			return unusable
		}
		return err
	}
	c := s.w.conn
	if err == nil {
		err = l.undoInner()
	}
	if err == nil {
		err = c.ReleaseSavepoint(l.depth)
	}
	if err != nil && c.InTransaction() {
		s.failure = c.UndoSavepoint(l.depth)
	}
	s.closeDownTo(l.outer)
	return err
}

// undoInner undoes the nested writes of goroutines that l's callback has not waited for.
func (l *Level) undoInner() error {
	s := l.session
	if s.top == l {
		return nil
	}
	s.closeDownTo(l)
	return s.w.conn.UndoSavepoint(l.depth + 1)
}

func (s *Session) closeDownTo(l *Level) {
	for ; s.top != l; s.top = s.top.outer {
		s.top.closed = true
	}
}
