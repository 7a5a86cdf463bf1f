package watch

import (
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
)

// The writer says what its own commits change. All others are found by polling, and outdate every query.
const (
	pollEvery  = 10 * time.Millisecond
	lingerFor  = time.Second // after the last watcher has left, since the next often comes soon
	retryAfter = time.Second
)

// outside tells the writer's commits from others, by keeping its own count beside that of the WAL index.
type outside struct {
	polling bool
	ready   bool       // commits are heard of, so queries may run
	counter *conn.Conn // nil without a WAL index
	counted uint32     // the commits that are accounted for
	ours    bool       // the writer is committing, and no commit before its own is unaccounted for
}

var allTables = conn.Tables{All: true}

// Committing makes the Hub a [conn.Listener].
func (h *Hub) Committing() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recount()
	h.outside.ours = h.outside.counter != nil
}

// Committed follows [Hub.Committing].
func (h *Hub) Committed(changed conn.Tables, counted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	o := &h.outside
	ours := o.ours
	o.ours = false
	if ours && !counted { // it has changed nothing, or has failed
		h.recount()
		return
	}
	if ours {
		o.counted++
	}
	h.touch(changed)
}

// MayHaveCommitted is for work that is not the writer's.
func (h *Hub) MayHaveCommitted() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.recount(); h.outside.counter == nil {
		h.touch(allTables)
	}
}

func (h *Hub) recount() {
	o := &h.outside
	if o.counter == nil || o.ours {
		return
	}
	if count, _ := o.counter.CountCommits(); count != o.counted {
		o.counted = count
		h.touch(allTables)
	}
}

func (h *Hub) startPolling() {
	if !h.outside.polling && h.closed.Err() == nil {
		h.outside.polling = true
		h.db.Listen(h)
		h.goroutines.Go(h.poll)
	}
}

// poll runs while there are watchers.
func (h *Hub) poll() {
	p := &probe{db: h.db}
	defer p.close()
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var retryAt time.Duration
	for wantedAt := clock.Now(); ; {
		if !p.working && clock.Now() >= retryAt {
			h.renew(p)
			retryAt = clock.Now() + retryAfter
		}
		changed := p.changed(h.closed)

		h.mu.Lock()
		if h.recount(); changed {
			h.touch(allTables)
		}
		if len(h.queries) > 0 {
			wantedAt = clock.Now()
		}
		if h.closed.Err() != nil || clock.Now()-wantedAt >= lingerFor {
			h.db.Listen(nil)
			h.outside = outside{}
			clear(h.fresh)
			h.mu.Unlock()
			return
		}
		h.outside.ready = true
		h.unstick()
		h.mu.Unlock()

		select {
		case <-ticker.C:
		case <-h.closed.Done():
		}
	}
}

// renew opens p anew. What was committed until then is unknown, so while it fails, every try reruns all queries.
func (h *Hub) renew(p *probe) {
	h.mu.Lock()
	h.outside.counter, h.outside.ours = nil, false
	h.mu.Unlock()
	p.close()
	if err := p.open(h.closed); err != nil && h.closed.Err() == nil {
		h.log.Warn("litepace: live queries cannot poll for the commits of other processes, and rerun every second", "database", h.db.Path, "error", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.outside.counter = p.counter; p.counter != nil {
		h.outside.counted, _ = p.counter.CountCommits()
	}
	h.touch(allTables)
}
