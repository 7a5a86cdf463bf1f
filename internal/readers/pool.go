// Package readers runs queries on read-only connections.
//
// A query takes a slot, of which there are about as many as cores. A read that stays open while
// its caller works leaves its slot with a [Lease], and so does a slow query while others wait.
// So a slot is never held by a caller that waits for one, and waiting for one cannot deadlock.
//
// Whoever has locked a slot owns its reader. The one exception is makeWay, which takes the slot,
// but not the reader, from a running query. A reader that is not in use keeps its snapshot while
// nothing has been committed, for a few milliseconds at most: giving it back ends an old
// snapshot, and a timer ends the rest. A query or lease keeps its own for as long as it lasts.
package readers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/fifo"
)

// An open snapshot keeps every process from restarting the WAL. Together these bound it to 5 ms.
const (
	snapshotLife = 3 * time.Millisecond
	sweepDelay   = 2 * time.Millisecond
)

type cacheLinePad [64]byte

// Pool is the readers of one database.
type Pool struct {
	db    *conn.Database
	slots []slot
	hints sync.Pool // the slot that a core used last, whose memory is still in its cache
	// Not shared between databases: a channel belongs to the testing/synctest bubble that made it.
	waiters sync.Pool

	onLargeWAL func(bytes int64) // nil if this process cannot checkpoint

	closed    atomic.Bool  // no new reads
	halted    atomic.Bool  // running reads stop
	notBefore atomic.Int64 // snapshots older than this are not reused
	sweepDue  atomic.Bool
	sweeper   *time.Timer
	waiting   atomic.Int32 // the length of queue

	_ cacheLinePad

	mu        sync.Mutex
	queue     fifo.Queue[*waiter]
	emptied   chan struct{} // told when the last waiter is called
	expiry    *time.Timer
	expiryDue bool
	waits     int64
	waitTime  atomic.Int64

	overflow overflow
}

// New returns a pool of size slots, whose connections open when they are first needed.
func New(db *conn.Database, size int) *Pool {
	p := &Pool{db: db, slots: make([]slot, size), emptied: make(chan struct{}, 1)}
	p.waiters.New = newWaiter
	p.overflow.init(p)
	for i := range p.slots {
		p.slots[i].pool, p.slots[i].index, p.slots[i].reader = p, i, p.overflow.newReader()
		p.slots[i].twin.Store(p.overflow.newReader())
	}
	p.sweeper, p.expiry = time.AfterFunc(time.Hour, p.sweep), time.AfterFunc(time.Hour, p.expire)
	p.sweeper.Stop()
	p.expiry.Stop()
	return p
}

// Open is [New], but opens one connection now, so that a fault shows at once.
func Open(ctx context.Context, db *conn.Database, size int) (*Pool, error) {
	p := New(db, size)
	r, err := p.Acquire(ctx)
	if err != nil {
		_ = p.Close() // err says more
		return nil, err
	}
	r.Release()
	return p, nil
}

// Acquire returns a reader whose connection sees every commit made so far and watches ctx.
func (p *Pool) Acquire(ctx context.Context) (*Reader, error) {
	if p.closed.Load() {
		return nil, dberr.ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s, err := p.lock(ctx)
	if err != nil {
		return nil, err
	}
	ready := false
	defer func() { // also when OnConnect panics
		if !ready {
			s.release()
		}
	}()
	if p.closed.Load() {
		return nil, dberr.ErrClosed
	}
	r := s.reader
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	r.slot, ready = s, true
	r.use = s.use.Add(1)
	return r, nil
}

func (s *slot) release() {
	p, now := s.pool, clock.Now()
	kept := s.reader.end(p.freshSince(now))
	p.hints.Put(s)
	if p.unlock(s, now); kept {
		p.sweepSoon()
	}
}

// freshSince is when the oldest snapshot was taken that may be kept now.
func (p *Pool) freshSince(now time.Duration) time.Duration {
	return max(now-snapshotLife, time.Duration(p.notBefore.Load()))
}

// sweepSoon comes after a reader is given back: a sweep that found it in use has cleared the flag by then.
func (p *Pool) sweepSoon() {
	if !p.sweepDue.Load() && p.sweepDue.CompareAndSwap(false, true) {
		p.sweeper.Reset(sweepDelay)
	}
}

func (p *Pool) sweep() {
	p.sweepDue.Store(false)
	for i := range p.slots {
		s, now := &p.slots[i], clock.Now()
		if s.tryLock() {
			s.reader.end(now)
			p.unlock(s, now)
		}
		s.withTwin(func(r *Reader) {
			if r.end(now); r.conn != nil {
				p.overflow.trimLater()
			}
		})
	}
}

// OnLargeWAL has readers report a WAL that other processes have let grow. It is called before any read.
func (p *Pool) OnLargeWAL(report func(bytes int64)) { p.onLargeWAL = report }

// noteWAL reports whether snapshots may be reused. Reused ones overlap without a gap,
// and another process's checkpoint, unlike ours, cannot ask for one.
func (p *Pool) noteWAL(bytes int64) (reuse bool) {
	const largeBytes = 24 << 20 // beyond where a Litepace writer starts its own checkpoint
	if bytes >= largeBytes && p.onLargeWAL != nil {
		p.onLargeWAL(bytes)
	}
	return bytes < largeBytes || p.onLargeWAL != nil
}

// DropSnapshots ends the snapshots of idle slots now, and of busy ones after their query.
func (p *Pool) DropSnapshots() {
	p.notBefore.Store(int64(clock.Now()))
	p.sweep()
}

// Closed reports whether Close has begun.
func (p *Pool) Closed() bool { return p.closed.Load() }

// Queued reports whether queries are waiting for a slot.
func (p *Pool) Queued() bool { return p.waiting.Load() > 0 }

// AwaitQueue returns once no query waits for a slot, or after limit. It is for one caller at a time.
func (p *Pool) AwaitQueue(limit time.Duration) {
	select {
	case <-p.emptied: // of an earlier queue
	default:
	}
	if p.Queued() {
		select {
		case <-p.emptied:
		case <-time.After(limit):
		}
	}
}

// Oldest describes the read that has been open longest, and says for how long.
func (p *Pool) Oldest() (description string, age time.Duration) {
	now := clock.Now()
	for _, r := range p.overflow.readers() {
		if since := time.Duration(r.since.Load()); since != 0 && now-since > age {
			call := caller.Method("a query")
			if l := r.lent.Load(); l != nil && l.call.Load() != nil {
				call = *l.call.Load()
			}
			description, age = r.activity.Describe(call), now-since
		}
	}
	return description, age
}

// Stats are running totals, but for Leases.
type Stats struct {
	Hits, Misses int64
	Waits        int64
	WaitTime     time.Duration
	Leases       int
}

// Stats sums up the readers' own counters, which share no memory while they run.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	stats := Stats{Waits: p.waits, WaitTime: time.Duration(p.waitTime.Load())}
	p.mu.Unlock()
	for _, r := range p.overflow.readers() {
		stats.Hits += r.activity.Hits.Load()
		stats.Misses += r.activity.Misses.Load()
		if r.lent.Load() != nil {
			stats.Leases++
		}
	}
	return stats
}

// Close refuses new reads, gives running ones the busy timeout to end, and then stops them.
func (p *Pool) Close() error {
	p.closed.Store(true)
	grace, cancel := context.WithTimeout(context.Background(), p.db.BusyTimeout)
	defer cancel()
	context.AfterFunc(grace, func() { p.halted.Store(true) })
	var err error
	for i := range p.slots {
		s := &p.slots[i]
		for !s.tryLock() { // waiters fail as soon as they have a slot, so this ends
			time.Sleep(time.Millisecond)
		}
		err = errors.Join(err, s.reader.close())
		p.unlock(s, clock.Now())
	}
	err = errors.Join(err, p.overflow.close(grace))
	p.sweeper.Stop()
	p.expiry.Stop()
	if err != nil {
		return fmt.Errorf("closing a reader: %w", err)
	}
	return nil
}
