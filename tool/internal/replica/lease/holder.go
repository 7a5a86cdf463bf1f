package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

// The ways in which a lease ends.
var (
	ErrTaken    = errors.New("another process has taken the lease")
	ErrExpired  = errors.New("the lease could not be renewed in time")
	errReleased = errors.New("the lease was released")
)

// Percentages of the lease time, counted from the start of the last write that succeeded.
const (
	renewAt  = 10
	expireAt = 90 // the child is asked to stop
	killAt   = 95 // the rest is for clocks that tick at different rates
)

// Under Single an idle holder renews rarely, since each request costs money. It says so in the
// record, so that a standby which is started by mistake waits that much longer.
const (
	idleLease     = time.Minute
	singleRenewAt = 50
)

const (
	retryDelay = 50 * time.Millisecond
	paceFor    = 10 * time.Minute // after the store has throttled a write
)

// Holder is a lease that is held, and is renewed until it ends. Once ended, it stays so.
//
// The record in memory is the one that the holder wants stored: a change stays in it even
// if a write fails, since that write may have landed. Whoever has the token writes the whole of it.
type Holder struct {
	store   store.Store
	time    time.Duration
	single  bool
	id      string
	log     *slog.Logger
	renewed chan<- struct{}

	held      context.Context
	end       context.CancelCauseFunc
	renewedAt atomic.Int64 // an Instant
	renewIn   atomic.Int64 // a Duration after that
	moved     chan struct{}

	token chan struct{}
	// Guarded by token.
	version    store.Version
	stored     uint64  // the heartbeat of the last write that succeeded
	answeredAt Instant // of the last write
	pacedUntil Instant

	mu     sync.Mutex
	record Record
	fault  error // of the last write
}

func newHolder(c *Candidate, record Record, version store.Version, began Instant) *Holder {
	h := &Holder{
		store: c.Store, time: c.Time, single: c.Single, id: record.Owner.ID, log: c.Log, renewed: c.Renewed,
		token: make(chan struct{}, 1), moved: make(chan struct{}, 1), version: version, record: record, answeredAt: Now(),
	}
	h.held, h.end = context.WithCancelCause(context.Background())
	h.renewedAt.Store(int64(began))
	h.schedule(h.time)
	go h.renew()
	go func() { // apart from renew, which can hang in a system call
		for h.Err() == nil {
			Sleep(h.held, h.limit(expireAt).Nap())
		}
	}()
	return h
}

func (h *Holder) after(percent Instant) Instant {
	return Instant(h.renewedAt.Load()) + Instant(h.time/100)*percent
}

func (h *Holder) limit(percent Instant) Instant {
	if h.single {
		return math.MaxInt64
	}
	return h.after(percent)
}

// Deadline is when the application must be dead, unless the lease is renewed.
func (h *Holder) Deadline() Instant { return h.limit(killAt) }

// Context ends with the lease.
func (h *Holder) Context() context.Context { return h.held }

// Err says why the lease has ended. It reads the clock, so it is right even straight after a pause.
func (h *Holder) Err() error {
	if h.held.Err() == nil && Now() >= h.limit(expireAt) {
		h.mu.Lock()
		fault := cmp.Or(h.fault, errors.New("this process was paused, or the replica did not answer"))
		h.mu.Unlock()
		h.end(fmt.Errorf("%w: %w", ErrExpired, fault))
	}
	return context.Cause(h.held)
}

// Fault says why the lease is not being renewed, if it is not. That is well before it ends.
func (h *Holder) Fault() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if overdue := time.Duration(Now() - h.due()); overdue > max(h.time/5, 2*store.ThrottleDelay) {
		return fmt.Errorf("cannot renew the lease: %w", cmp.Or(h.fault, errors.New("the replica does not answer")))
	}
	return nil
}

func (h *Holder) schedule(lease time.Duration) {
	percent := int64(renewAt)
	if h.single {
		percent = singleRenewAt
	}
	h.renewIn.Store(int64(lease) / 100 * percent)
}

func (h *Holder) due() Instant { return Instant(h.renewedAt.Load() + h.renewIn.Load()) }

// Record returns a copy of the record.
func (h *Holder) Record() Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.record.clone()
}

// Amend changes the record. The next write stores the change.
func (h *Holder) Amend(change func(*Record)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.record)
}

// Confirm stores the record, trying until the lease or ctx ends. Concurrent callers share a write.
// Success proves that the lease was still held at some moment after the call began.
func (h *Holder) Confirm(ctx context.Context) error { return h.confirm(ctx, h.time) }

func (h *Holder) confirm(ctx context.Context, lease time.Duration) error {
	h.mu.Lock()
	before := h.record.Heartbeat
	h.mu.Unlock()
	for delay := retryDelay; ; delay = min(2*delay, max(min(h.time/20, time.Second), retryDelay)) {
		err := h.write(ctx, before, lease)
		switch {
		case err == nil:
			return nil
		case h.Err() != nil:
			return h.Err()
		case !Sleep(ctx, delay):
			return err
		}
	}
}

// Release gives up the lease, so that a standby need not wait. The application must have stopped.
func (h *Holder) Release(ctx context.Context) error {
	defer h.end(errReleased)
	if err := h.Err(); err != nil {
		return err
	}
	h.Amend(func(r *Record) { r.Owner = nil })
	if err := h.Confirm(ctx); !errors.Is(err, ErrTaken) { // which a release that has landed looks like
		return err
	}
	return nil
}

func (h *Holder) renew() {
	lease := h.time
	if h.single {
		lease = max(lease, idleLease)
	}
	for {
		select {
		case <-h.held.Done():
			return
		case <-h.moved:
		case <-time.After(time.Duration(h.due() - Now())):
			if Now() >= h.due() {
				_ = h.confirm(h.held, lease) // fails only once the lease has ended
			}
		}
	}
}

// write does nothing if one that began after the heartbeat called before has succeeded.
func (h *Holder) write(ctx context.Context, before uint64, lease time.Duration) error {
	select {
	case h.token <- struct{}{}:
		defer func() { <-h.token }()
	case <-ctx.Done():
		return ctx.Err()
	case <-h.held.Done():
		return h.Err()
	}
	if err := h.Err(); err != nil || h.stored > before {
		return err
	}
	if Now() < h.pacedUntil && !Sleep(ctx, store.ThrottleDelay-time.Duration(Now()-h.answeredAt)) {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout(h.time))
	defer cancel()
	defer context.AfterFunc(h.held, cancel)()

	h.mu.Lock()
	if h.record.Heartbeat++; h.record.Owner != nil {
		owner := *h.record.Owner // copies of the record share the old one
		owner.LeaseMS, h.record.Owner = lease.Milliseconds(), &owner
	}
	heartbeat, content := h.record.Heartbeat, h.record.encode()
	h.mu.Unlock()
	began := Now()
	version, err := h.store.Swap(ctx, h.version, content)
	if errors.Is(err, store.ErrThrottled) {
		if Now() >= h.pacedUntil { // so the next try comes a second after the write that counted
			h.pacedUntil = Now() + Instant(paceFor)
			return err
		}
		h.pacedUntil = Now() + Instant(paceFor)
	}
	if h.answeredAt = Now(); errors.Is(err, store.ErrConflict) {
		err = cmp.Or(h.explainConflict(ctx), err)
	}
	if ended := h.Err(); ended != nil {
		return ended
	}
	if h.note(err); err != nil {
		return err
	}
	h.version, h.stored = version, heartbeat
	h.renewedAt.Store(int64(began))
	h.schedule(lease)
	for _, told := range []chan<- struct{}{h.renewed, h.moved} {
		select {
		case told <- struct{}{}:
		default:
		}
	}
	return nil
}

// explainConflict tells a successor from an earlier write of our own whose reply was lost.
func (h *Holder) explainConflict(ctx context.Context) error {
	stored, version, err := read(ctx, h.store)
	switch {
	case err != nil:
		return err
	case version == "":
		return errors.New("the lease record has vanished")
	case stored.Owner == nil:
		h.end(ErrTaken)
	case stored.Owner.ID != h.id:
		h.end(fmt.Errorf("%w: %s has term %d", ErrTaken, stored.Owner.Name, stored.Last().Number))
	default:
		h.version = version
	}
	return nil
}

func (h *Holder) note(fault error) {
	h.mu.Lock()
	wasFailing := h.fault != nil
	h.fault = fault
	h.mu.Unlock()
	if fault != nil && !wasFailing {
		h.log.Warn("cannot renew the lease; trying again", "error", fault)
	} else if fault == nil && wasFailing {
		h.log.Info("renewed the lease")
	}
}
