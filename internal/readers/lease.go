package readers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// Each slot lends out one reader for nothing. Further leases come from three
// allowances, so that outer reads cannot use up what inner or slow ones need.
const (
	outerLeases = 128
	innerLeases = 128
	slowLeases  = 64
)

// Lease is a snapshot that stays open while its caller works. It is safe for concurrent use.
type Lease struct {
	pool *Pool
	call atomic.Pointer[caller.Call]
	// One of these two gets the lease back.
	home      *slot
	allowance chan struct{}

	mu     sync.Mutex
	reader *Reader // nil once released
}

// Borrow runs fn on a connection that has no transaction open, and counts that as one open read.
func (p *Pool) Borrow(ctx context.Context, call caller.Call, inner bool, fn func(*conn.Conn) error) error {
	l, err := p.Lease(ctx, call, inner)
	if err != nil {
		return err
	}
	defer l.Release()
	c, err := l.Lock(ctx)
	if err != nil {
		return err
	}
	defer l.mu.Unlock()
	l.reader.activity.Set(nil)
	c.EndRead()
	return fn(c)
}

// Lease returns a snapshot of every commit made so far. Inner says that the caller holds a lease already.
func (p *Pool) Lease(ctx context.Context, call caller.Call, inner bool) (*Lease, error) {
	allowance := p.overflow.outer
	if inner {
		allowance = p.overflow.inner
	}
	if err := p.reserve(ctx, allowance); err != nil {
		return nil, err
	}
	var l *Lease
	defer func() {
		if l == nil {
			<-allowance
		}
	}()
	// Going through a slot makes leases wait their turn for a core like other reads.
	r, err := p.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	r.leaveSlot(call, allowance)
	err = r.conn.SyncSchema()
	if l = r.takeLease(); err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

func (p *Pool) reserve(ctx context.Context, allowance chan struct{}) error {
	select {
	case allowance <- struct{}{}:
		return nil
	default:
	}
	timeout := time.NewTimer(p.db.BusyTimeout)
	defer timeout.Stop()
	select {
	case allowance <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-timeout.C:
		return p.busy(fmt.Sprintf("one of %d open reads to end", cap(allowance)))
	}
}

// TryDetach turns the reader, with its open statements, into a lease if few are in use.
// The lease is then released in its place.
func (r *Reader) TryDetach(call caller.Call) *Lease {
	if r.swapForTwin(call) {
		return r.takeLease()
	}
	const plenty = outerLeases / 4 // the rest is for callers that have no other way
	if outer := r.pool.overflow.outer; len(outer) < plenty {
		select {
		case outer <- struct{}{}:
			r.leaveSlot(call, outer)
			return r.takeLease()
		default:
		}
	}
	return nil
}

// swapForTwin leaves the slot to its twin. That touches nothing which other cores use.
func (r *Reader) swapForTwin(call caller.Call) bool {
	s := r.slot
	twin := s.twin.Swap(nil)
	if twin == nil {
		return false
	}
	if r.takeSlot() == nil {
		s.twin.Store(twin)
		r.pool.sweepSoon()
		return false
	}
	r.lend(&Lease{home: s}).call.Store(&call)
	s.reader = twin
	s.release()
	return true
}

// leaveSlot moves the reader to a lease from allowance, of which the caller has taken one.
func (r *Reader) leaveSlot(call caller.Call, allowance chan struct{}) {
	if s := r.takeSlot(); s != nil {
		o := &r.pool.overflow
		o.mu.Lock()
		o.moveOut(s, allowance)
		o.mu.Unlock()
		s.release()
	} else { // it has been moved for being slow
		<-r.lease.allowance
		r.lease.allowance = allowance
	}
	r.lease.call.Store(&call)
}

// lend gives the reader the lease l, locked because it is in use.
func (r *Reader) lend(l *Lease) *Lease {
	l.pool, l.reader, r.lease = r.pool, r, l
	l.mu.Lock()
	r.lent.Store(l)
	return l
}

func (r *Reader) takeLease() *Lease {
	l := r.lease
	if l != nil {
		r.lease = nil
		l.mu.Unlock()
	}
	return l
}

// Lock returns the lease's connection, watching ctx, for use until [Lease.Unlock].
func (l *Lease) Lock(ctx context.Context) (*conn.Conn, error) {
	l.mu.Lock()
	err := ctx.Err()
	switch {
	case l.pool.halted.Load():
		err = dberr.ErrClosed
	case l.reader == nil:
		err = sql.ErrTxDone
	case !l.reader.conn.InTransaction():
		err = dberr.Aborted(errors.New("an earlier error ended the snapshot"))
	}
	if err != nil {
		l.mu.Unlock()
		return nil, err
	}
	l.reader.watch(ctx)
	return l.reader.conn, nil
}

// Unlock ends a use of the connection that had the given outcome.
func (l *Lease) Unlock(outcome error) error {
	l.mu.Unlock()
	return outcome
}

// Release ends the snapshot. Releasing twice does nothing.
func (l *Lease) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	r, p := l.reader, l.pool
	if r == nil {
		return
	}
	l.reader = nil
	if l.home == nil {
		r.end(clock.Now())
		p.overflow.takeBack(r)
		<-l.allowance
		return
	}
	r.end(p.freshSince(clock.Now()))
	r.lent.Store(nil)
	l.home.twin.Store(r)
	p.sweepSoon()
}
