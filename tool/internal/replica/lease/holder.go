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

const retryDelay = 50 * time.Millisecond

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

	token   chan struct{}
	version store.Version // guarded by token

	mu     sync.Mutex
	record Record
	fault  error // of the last write
}

func newHolder(c *Candidate, record Record, version store.Version, began Instant) *Holder {
	h := &Holder{
		store: c.Store, time: c.Time, single: c.Single, id: record.Owner.ID, log: c.Log, renewed: c.Renewed,
		token: make(chan struct{}, 1), version: version, record: record,
	}
	h.held, h.end = context.WithCancelCause(context.Background())
	h.renewedAt.Store(int64(began))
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

// Confirm stores the record, trying until the lease or ctx ends.
// Success proves that the lease was still held at some moment after the call began.
func (h *Holder) Confirm(ctx context.Context) error {
	for {
		if err := h.write(ctx); err == nil {
			return nil
		} else if h.Err() != nil {
			return h.Err()
		} else if !Sleep(ctx, retryDelay) {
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
	for Sleep(h.held, time.Duration(h.after(renewAt)-Now())) {
		if Now() >= h.after(renewAt) {
			_ = h.Confirm(h.held) // fails only once the lease has ended
		}
	}
}

func (h *Holder) write(ctx context.Context) error {
	select {
	case h.token <- struct{}{}:
		defer func() { <-h.token }()
	case <-ctx.Done():
		return ctx.Err()
	case <-h.held.Done():
	}
	if err := h.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout(h.time))
	defer cancel()
	defer context.AfterFunc(h.held, cancel)()

	h.mu.Lock()
	h.record.Heartbeat++
	content := h.record.encode()
	h.mu.Unlock()
	began := Now()
	version, err := h.store.Swap(ctx, h.version, content)
	if errors.Is(err, store.ErrConflict) {
		err = cmp.Or(h.explainConflict(ctx), err)
	}
	if ended := h.Err(); ended != nil {
		return ended
	}
	if h.note(err); err != nil {
		return err
	}
	h.version = version
	h.renewedAt.Store(int64(began))
	select {
	case h.renewed <- struct{}{}:
	default:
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
