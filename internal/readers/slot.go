package readers

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/fifo"
)

// Slots are taken by try-lock, with a FIFO queue behind them.
//
// Handing a slot over after every query would cost a goroutine switch each time.
// Instead, unlock wakes the queue's head as the slot's heir and leaves the slot free.
// The heir usually runs when the releasing goroutine blocks, which until then may take
// the slot again. Once that has gone on for a turn, the slot stays locked and is the
// heir's. An heir that finds every slot taken returns to the head of the queue, and is
// handed the next one. So while anybody waits, every free slot has an heir on its way.
//
// A long queue shortens the turns, so that it takes about a round to come to its head.
const (
	round        = 500 * time.Microsecond
	longestTurn  = 50 * time.Microsecond
	shortestTurn = 20 * time.Microsecond // a switch costs up to a tenth of this
)

func turnFor(waiters, slots int) time.Duration {
	return min(max(round*time.Duration(slots)/time.Duration(waiters), shortestTurn), longestTurn)
}

// slot is the right to run one query.
type slot struct {
	locked  atomic.Bool
	heir    atomic.Pointer[waiter] // whoever clears it decides: the holder to give the slot, the heir to compete
	turnEnd atomic.Int64
	use     atomic.Uint64 // odd while a query runs; whoever makes it even frees the slot
	useSeen uint64        // by makeWay
	reader  *Reader
	twin    atomic.Pointer[Reader] // stands in for a reader that is lent; whoever clears it owns it, and sets it again
	pool    *Pool
	index   int

	_ cacheLinePad
}

func (s *slot) tryLock() bool { return !s.locked.Load() && s.locked.CompareAndSwap(false, true) }

// withTwin reports false, having done nothing, if the twin is in use.
func (s *slot) withTwin(use func(*Reader)) bool {
	twin := s.twin.Swap(nil)
	if twin != nil {
		use(twin)
		s.twin.Store(twin)
	}
	return twin != nil
}

type waiter struct {
	entry      fifo.Entry[*waiter]
	wake       chan *slot // nil says that the wait has lasted too long
	since      time.Duration
	passedOver bool
}

func newWaiter() any {
	w := &waiter{wake: make(chan *slot, 1)}
	w.entry.Value = w
	return w
}

func (p *Pool) lock(ctx context.Context) (*slot, error) {
	hint, _ := p.hints.Get().(*slot)
	if s := p.tryAny(hint); s != nil {
		return s, nil
	}
	start := clock.Now()
	w, _ := p.waiters.Get().(*waiter)
	w.since, w.passedOver = start, false
	s := p.await(ctx, w)
	p.waiters.Put(w)
	p.waitTime.Add(int64(clock.Now() - start))
	switch {
	case s != nil:
		return s, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	default:
		return nil, p.busy("a reader")
	}
}

func (p *Pool) busy(wanted string) error {
	oldest, age := p.Oldest()
	if age == 0 {
		return dberr.New(dberr.Busy, "", "waited %v for %s", p.db.BusyTimeout, wanted)
	}
	return dberr.New(dberr.Busy, "", "waited %v for %s; the oldest read, open for %v, is %s",
		p.db.BusyTimeout, wanted, age.Round(time.Millisecond), oldest)
}

// tryAny leaves the other slots to their heirs. Such a slot is mostly free for only a moment between
// two queries on another core, and taking it would leave that core with nothing to run.
func (p *Pool) tryAny(own *slot) *slot {
	i := 0
	if own != nil {
		i = own.index
	}
	for range p.slots {
		if s := &p.slots[i]; (s == own || s.heir.Load() == nil) && s.tryLock() {
			return s
		}
		if i++; i == len(p.slots) {
			i = 0
		}
	}
	return nil
}

// await returns a locked slot, or nil if ctx or the busy timeout ends first.
func (p *Pool) await(ctx context.Context, w *waiter) *slot {
	for {
		if s := p.enqueue(w); s != nil {
			return s
		}
		var s *slot
		select {
		case s = <-w.wake:
		case <-ctx.Done():
			if p.leave(w) {
				return nil
			}
			s = <-w.wake
		}
		if s == nil || !s.heir.CompareAndSwap(w, nil) {
			return s
		}
		if s = p.tryAny(s); s != nil {
			return s
		}
		w.passedOver = true
	}
}

// enqueue queues w, unless a slot has come free whose holder may not have seen it coming.
func (p *Pool) enqueue(w *waiter) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting.Add(1)
	if s := p.tryAny(nil); s != nil {
		p.waiting.Add(-1)
		return s
	}
	if w.passedOver {
		p.queue.PushFront(&w.entry)
	} else {
		p.queue.PushBack(&w.entry)
		p.waits++
	}
	if !p.expiryDue {
		p.expireAt(w.since + p.db.BusyTimeout)
	}
	return nil
}

func (p *Pool) expireAt(deadline time.Duration) {
	p.expiryDue = true
	p.expiry.Reset(min(deadline-clock.Now(), slowQuery))
}

// expire ends the waits that have lasted the busy timeout. One timer serves them all.
func (p *Pool) expire() {
	if p.Queued() {
		p.makeWay()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expiryDue = false
	now := clock.Now()
	for head := p.queue.Front(); head != nil; head = p.queue.Front() {
		if deadline := head.Value.since + p.db.BusyTimeout; now < deadline {
			p.expireAt(deadline)
			return
		}
		p.queue.Remove(head)
		p.waiting.Add(-1)
		head.Value.wake <- nil
	}
}

func (p *Pool) leave(w *waiter) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	queued := p.queue.Remove(&w.entry)
	if queued {
		p.waiting.Add(-1)
	}
	return queued
}

func (p *Pool) unlock(s *slot, now time.Duration) {
	if s.heir.Load() != nil && int64(now) >= s.turnEnd.Load() && s.heir.Swap(nil) != nil {
		return
	}
	s.locked.Store(false)
	if p.waiting.Load() > 0 && s.heir.Load() == nil {
		p.callNext(s, now)
	}
}

func (p *Pool) callNext(s *slot, now time.Duration) {
	p.mu.Lock()
	head := p.queue.Front()
	if head == nil || s.heir.Load() != nil {
		p.mu.Unlock()
		return
	}
	w, turn := head.Value, turnFor(int(p.waiting.Load()), len(p.slots))
	p.queue.Remove(head)
	if p.waiting.Add(-1) == 0 {
		select {
		case p.emptied <- struct{}{}:
		default:
		}
	}
	if handed := w.passedOver && s.tryLock(); !handed {
		s.turnEnd.Store(int64(now + turn))
		s.heir.Store(w)
	}
	p.mu.Unlock()
	w.wake <- s
}
