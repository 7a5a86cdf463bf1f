package watch

import (
	"cmp"
	"context"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/value"
)

// Watcher is one loop over a live query.
type Watcher struct {
	hub     *Hub
	query   *query
	started bool
	seen    digest
}

// Join starts to watch a query. [Watcher.Leave] must follow.
func (h *Hub) Join(sql string, args *value.Args) *Watcher {
	key := keyOf(sql, args)
	h.mu.Lock()
	defer h.mu.Unlock()
	q := h.queries[key]
	if q == nil {
		q = newQuery(h.closed, key, sql, args)
		h.setSources(q, conn.Tables{All: true})
		h.queries[key] = q
	}
	q.watchers++
	h.startPolling()
	return &Watcher{hub: h, query: q}
}

// Leave ends the watcher. The last one of a query stops its run.
func (w *Watcher) Leave() {
	h, q := w.hub, w.query
	h.mu.Lock()
	defer h.mu.Unlock()
	if q.watchers--; q.watchers > 0 {
		q.forgetRows()
		return
	}
	q.cancel()
	q.leaveLane()
	h.setSources(q, conn.Tables{})
	delete(h.queries, q.key)
}

// Next waits for rows that differ from the last it returned. They hold every commit that the
// Hub had heard of before the call, and the first ones hold every commit made before it.
func (w *Watcher) Next(ctx context.Context) (*Result, error) {
	result, err := w.await(ctx, w.catchUp)
	for err == nil && w.started && result.digest == w.seen {
		result, err = w.await(ctx, w.differ)
	}
	if err != nil {
		return nil, err
	}
	w.started, w.seen = true, result.digest
	return result, nil
}

// catchUp chooses the run to wait for, if the query's result is not up to date.
func (w *Watcher) catchUp() **signal {
	q := w.query
	if !w.started { // another process's commit may not have been noticed yet
		q.stale, q.newcomers = true, true
	}
	switch {
	case q.stale:
		return &q.next
	case q.running:
		return &q.current
	default:
		return w.differ()
	}
}

func (w *Watcher) differ() **signal {
	if w.query.digest == w.seen {
		return &w.query.change
	}
	return nil
}

// await waits for the signal that choose points to. Without one, it returns the query's result.
func (w *Watcher) await(ctx context.Context, choose func() **signal) (*Result, error) {
	h, q := w.hub, w.query
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	h.mu.Lock()
	if h.closed.Err() != nil {
		h.mu.Unlock()
		return nil, dberr.ErrClosed
	}
	chosen := choose()
	if chosen == nil {
		defer h.mu.Unlock()
		return q.result, nil
	}
	if *chosen == nil {
		*chosen = &signal{done: make(chan struct{})}
	}
	s := *chosen
	s.waiters++
	q.forgetRows()
	h.schedule(q)
	h.mu.Unlock()

	select {
	case <-s.done:
		return s.result, cmp.Or(ctx.Err(), s.err)
	case <-ctx.Done():
		h.mu.Lock()
		defer h.mu.Unlock()
		s.waiters--
		return nil, ctx.Err()
	}
}

// signal hands the outcome of one run to any number of watchers. Its methods accept nil.
type signal struct {
	done    chan struct{}
	waiters int
	result  *Result
	err     error
}

func (s *signal) waiting() int {
	if s == nil {
		return 0
	}
	return s.waiters
}

// take gives its caller the right to send.
func take(from **signal) *signal {
	s := *from
	*from = nil
	return s
}

func (s *signal) send(result *Result, err error) {
	if s != nil {
		s.result, s.err = result, err
		close(s.done)
	}
}
