package writer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// Session is a member whose own goroutine uses the connection, between Begin and End.
// Its lock is held during each use, so that the watchdog can take the connection back in between.
type Session struct {
	w       *Writer
	request *request
	running atomic.Bool // between Begin and End
	evicted atomic.Bool // it may start no more statements

	mu        sync.Mutex // released with handOver
	holding   bool
	statement context.Context
	overdue   error // would have interrupted the running write, had nobody shared the transaction
	failure   error // why nothing of the session can be kept
	root      Level
	top       *Level
	claims    []*claim
}

// Begin waits for the writer. With first, the session starts a group rather than join one.
// Unless there is an error, [Session.End] must follow.
func (w *Writer) Begin(ctx context.Context, call caller.Call, first bool) (*Session, error) {
	r := w.newRequest()
	s := &Session{w: w, request: r}
	s.root.session, s.top = s, &s.root
	r.ctx, r.call, r.session, r.first = ctx, call, s, first
	w.inFlight.Add(1)
	if !w.acquire(r) {
		w.inFlight.Add(-1)
		return nil, r.err
	}
	w.activity.Set(nil)
	if err := w.join(r); err != nil {
		w.settle(r, false, err)
		w.lead()
		return nil, s.await()
	}
	s.running.Store(true)
	s.mu.Lock()
	defer s.handOver()
	if s.holding = true; s.evicted.Load() { // before there was anything to take back
		s.leave(s.w.whyStopped())
	}
	return s, nil
}

// Root is the level of the session's own transaction.
func (s *Session) Root() *Level { return &s.root }

// Mark returns a context with which a write through the Writer fails rather than wait for s.
func (s *Session) Mark(ctx context.Context) context.Context {
	return context.WithValue(ctx, s.w, &s.running)
}

// Err makes the session its statements' [conn.Interrupter].
func (s *Session) Err() error {
	if err := s.request.Err(); err != nil {
		return err
	}
	err := s.statement.Err()
	if err != nil && s.request.mustFinish() {
		s.overdue, err = err, nil
	}
	return err
}

// Lock returns the connection, watching ctx, for use until [Session.Unlock]. It is
// for going on with an open query. New statements go through [Level.Lock].
func (s *Session) Lock(ctx context.Context) (*conn.Conn, error) {
	s.mu.Lock()
	return s.admit(ctx, s.usable())
}

// admit starts a use of the connection, or else releases s.mu.
func (s *Session) admit(ctx context.Context, err error) (*conn.Conn, error) {
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = s.request.ctx.Err()
	}
	if err != nil {
		s.handOver()
		return nil, err
	}
	s.statement = ctx
	s.w.conn.Watch(s)
	return s.w.conn, nil
}

func (s *Session) usable() error {
	switch {
	case !s.running.Load():
		return sql.ErrTxDone
	case s.failure != nil && errors.Is(s.failure, s.request.ctx.Err()): // a retry would be of no use
		return s.failure
	case s.failure != nil:
		return dberr.Aborted(s.failure)
	case s.evicted.Load():
		return s.w.whyStopped()
	default:
		return nil
	}
}

// Unlock ends a use of the connection that had the given outcome, and returns its result.
func (s *Session) Unlock(outcome error) error {
	defer s.handOver()
	if !s.holding || s.w.conn.InTransaction() && s.overdue == nil {
		return outcome
	}
	// Later statements would commit by themselves, and the members need not wait for the callback.
	outcome = cmp.Or(s.overdue, outcome)
	s.failure = cmp.Or(outcome, errDropped)
	s.leave(s.failure)
	return outcome
}

// End keeps the session's work unless err is set, waits for the group's commit,
// and returns the caller's result.
func (s *Session) End(err error) error {
	s.mu.Lock()
	if err == nil {
		err = s.usable()
	}
	if err == nil {
		err = s.root.undoInner()
	}
	s.running.Store(false)
	dropped := !s.holding && s.failure != nil
	if s.holding {
		s.leave(err)
	}
	s.handOver()
	if result := s.await(); !dropped {
		return result
	}
	return err // its own statement ended the group, so its own account stands
}

// leave gives up the connection. The caller holds s.mu.
func (s *Session) leave(err error) {
	s.holding = false
	s.w.settle(s.request, true, err)
	s.w.lead()
}

func (s *Session) await() error {
	<-s.request.wake
	s.w.inFlight.Add(-1)
	return s.request.err
}

// evict rolls the session back as soon as no statement of it is running.
func (s *Session) evict() {
	s.evicted.Store(true)
	s.mu.Lock()
	defer s.handOver()
	if s.holding {
		s.leave(s.w.whyStopped())
	}
}
