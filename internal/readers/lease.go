package readers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// Leases come from three allowances, so that outer reads cannot use up what inner or slow ones need.
const (
	outerLeases = 128
	innerLeases = 128
	slowLeases  = 64
	// MaxLeases is the cap on overflow connections.
	MaxLeases = outerLeases + innerLeases + slowLeases

	spareLife = 10 * time.Second
)

// overflow owns every reader that is not in a slot.
type overflow struct {
	pool               *Pool
	outer, inner, slow chan struct{} // one element for each lease

	mu      sync.Mutex
	all     map[*Reader]caller.Call // the slots' readers too; the call is that of a lease
	leases  map[*Lease]struct{}
	spares  []*Reader // the last has been used last
	unused  int       // how many spares were not touched since the last trim
	trimmer *time.Timer
	drained chan struct{} // while closing: closed when the last lease ends
}

func (o *overflow) init(p *Pool) {
	o.pool = p
	o.outer, o.inner, o.slow = make(chan struct{}, outerLeases), make(chan struct{}, innerLeases), make(chan struct{}, slowLeases)
	o.all, o.leases = map[*Reader]caller.Call{}, map[*Lease]struct{}{}
}

func (o *overflow) newReader() *Reader {
	r := &Reader{pool: o.pool}
	o.all[r] = caller.Call{}
	return r
}

// Lease is a snapshot that stays open while its caller works. It is safe for concurrent use.
type Lease struct {
	overflow  *overflow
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

// leaveSlot moves the reader to a lease from allowance, of which the caller has taken one.
func (r *Reader) leaveSlot(call caller.Call, allowance chan struct{}) {
	o, s := &r.pool.overflow, r.takeSlot()
	if s != nil {
		defer s.release()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.all[r] = call; s != nil {
		o.moveOut(s, allowance)
		return
	}
	<-r.lease.allowance // it has been moved for being slow
	r.lease.allowance = allowance
}

// moveOut gives the slot's reader a lease, locked because it is in use, and the slot a spare.
func (o *overflow) moveOut(s *slot, allowance chan struct{}) {
	r := s.reader
	r.lease = &Lease{overflow: o, allowance: allowance, reader: r}
	r.lease.mu.Lock()
	o.leases[r.lease] = struct{}{}
	if last := len(o.spares) - 1; last >= 0 {
		s.reader, o.spares, o.unused = o.spares[last], o.spares[:last], min(o.unused, last)
	} else {
		s.reader = o.newReader()
	}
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
	case l.overflow.pool.halted.Load():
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
	r, o := l.reader, l.overflow
	if r == nil {
		return
	}
	l.reader = nil
	r.end(clock.Now())
	o.mu.Lock()
	defer o.mu.Unlock()
	<-l.allowance
	o.all[r] = caller.Call{}
	o.spares = append(o.spares, r)
	delete(o.leases, l)
	switch {
	case o.drained != nil && len(o.leases) == 0:
		close(o.drained)
	case o.drained == nil && o.trimmer == nil:
		o.unused, o.trimmer = len(o.spares), time.AfterFunc(spareLife, o.trim)
	}
}

// trim closes the connections of spares that nobody has needed for a while.
func (o *overflow) trim() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.spares[:o.unused] {
		_ = r.close() // read-only: nothing can be lost
	}
	o.unused = len(o.spares)
	if slices.ContainsFunc(o.spares, func(r *Reader) bool { return r.conn != nil }) {
		o.trimmer.Reset(spareLife)
	} else {
		o.trimmer = nil
	}
}

// close runs after the slots have closed, so no lease can begin.
func (o *overflow) close(grace context.Context) (err error) {
	o.mu.Lock()
	o.drained = make(chan struct{})
	if len(o.leases) == 0 {
		close(o.drained)
	}
	o.mu.Unlock()
	select {
	case <-o.drained:
	case <-grace.Done():
		o.pool.halted.Store(true)
		for l := o.anyLease(); l != nil; l = o.anyLease() {
			l.Release()
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.trimmer != nil {
		o.trimmer.Stop()
	}
	for _, r := range o.spares {
		err = errors.Join(err, r.close())
	}
	return err
}

func (o *overflow) anyLease() *Lease {
	o.mu.Lock()
	defer o.mu.Unlock()
	for l := range o.leases {
		return l
	}
	return nil
}
