package writer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// Exclusion keeps all others in this process from writing, while its holder writes on a connection of its own.
type Exclusion struct {
	// Stop has an error once the caller's context has, or Close has waited for the busy timeout.
	Stop conn.Interrupter
	// Gate must be passed for each transaction.
	Gate Gate
	// Release must be called once.
	Release func()
}

// Exclude waits until no transaction is open. The context that it returns ends when Stop has an error.
func (w *Writer) Exclude(ctx context.Context, call caller.Call) (context.Context, Exclusion, error) {
	var running atomic.Bool
	inner, cancel := context.WithCancel(context.WithValue(ctx, w, &running))
	r := w.newRequest()
	r.ctx, r.call, r.first, r.onKill = ctx, call, true, cancel
	if !w.acquire(r) {
		cancel()
		return nil, Exclusion{}, r.err
	}
	w.activity.Set(nil)
	running.Store(true)
	return inner, Exclusion{r, w.gate, func() {
		running.Store(false)
		cancel()
		w.pass()
	}}, nil
}

// Take is [Writer.Exclude] for a caller that nothing stops, and that has a busy timeout of its own. [Writer.Give] must follow.
func (w *Writer) Take(ctx context.Context, call caller.Call, timeout time.Duration) error {
	for ; ; timeout -= w.db.BusyTimeout {
		err := w.take(ctx, call, timeout)
		if timeout <= w.db.BusyTimeout || !errors.Is(err, dberr.ErrBusy) {
			return err
		}
	}
}

func (w *Writer) take(ctx context.Context, call caller.Call, timeout time.Duration) error {
	r := w.newRequest()
	if r.ctx, r.call, r.first = ctx, call, true; timeout < w.db.BusyTimeout {
		var cancel func()
		r.ctx, cancel = context.WithTimeout(ctx, max(timeout, time.Millisecond))
		defer cancel()
	}
	switch {
	case w.acquire(r):
		w.activity.Set(nil)
		return nil
	case r.ctx.Err() != nil && ctx.Err() == nil:
		return dberr.New(dberr.Busy, "", "waited %v for the writer", timeout)
	default:
		return r.err
	}
}

// Give ends what [Writer.Take] began.
func (w *Writer) Give(committed bool) {
	if committed {
		w.mu.Lock()
		w.stats.Writes++
		w.stats.Commits++
		w.mu.Unlock()
	}
	w.pass()
}

// Gate must be passed for each transaction between [Writer.Take] and [Writer.Give].
func (w *Writer) Gate() Gate { return w.gate }
