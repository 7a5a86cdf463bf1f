// Package watch runs live queries again after the commits that may have changed them.
//
// Watchers of the same SQL and arguments share a query. A commit makes the queries of its tables
// stale, and a stale query runs once somebody waits for it. A query stops being stale before its run
// takes a snapshot, and a commit is told after it can be read, so none is missed. A query has one
// run at a time, so its results are in the order of the commits.
//
// Hub.mu guards all state. The writer takes it at each commit, so nothing slow happens under it.
// A Hub without watchers has no goroutine and no connection, and hears of no commit.
package watch

import (
	"context"
	"log/slog"
	"sync"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/fifo"
	"github.com/litepace/litepace/internal/value"
)

// Runner runs a query on a snapshot of every commit made so far. It must not change args.
type Runner func(ctx context.Context, sql string, args *value.Args) (*Result, error)

// Hub is the live queries of one database.
type Hub struct {
	db         *conn.Database
	run        Runner
	log        *slog.Logger
	closed     context.Context
	close      context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex
	queries map[string]*query
	fresh   map[subject]*fifo.Queue[*query] // holds at least the queries that are not stale
	commits uint64                          // counts what may have made queries stale
	lanes   [laneCount]lane
	outside outside
}

// subject is what a commit can touch.
type subject struct {
	table string
	wide  uint8
}

var (
	anyTable   = subject{wide: 1} // has the queries whose tables are unknown
	everything = subject{wide: 2} // has all queries
)

// NewHub returns a Hub that has no watchers.
func NewHub(db *conn.Database, run Runner, log *slog.Logger) *Hub {
	h := &Hub{db: db, run: run, log: log, queries: map[string]*query{}, fresh: map[subject]*fifo.Queue[*query]{}}
	h.closed, h.close = context.WithCancel(context.Background())
	// Reruns leave readers for other work. First runs are like any query.
	h.lanes[firstLane].width = max(db.Readers, 1)
	h.lanes[quickLane].width = max(db.Readers/2, 1)
	h.lanes[slowLane].width = max(db.Readers/4, 1)
	return h
}

// Close ends every watcher, and waits for the runs that it has stopped.
func (h *Hub) Close() {
	h.mu.Lock()
	h.close()
	for _, q := range h.queries {
		for _, s := range []**signal{&q.next, &q.current, &q.change} {
			take(s).send(nil, dberr.ErrClosed)
		}
	}
	h.mu.Unlock()
	h.goroutines.Wait()
}

// touch makes the queries stale that read any of the tables.
func (h *Hub) touch(changed conn.Tables) {
	h.commits++
	if changed.All {
		h.outdateAll(everything)
		return
	}
	h.outdateAll(anyTable)
	for _, name := range changed.Names {
		h.outdateAll(subject{table: name})
	}
}

// outdateAll empties a list, so that further commits cost nothing for queries that are stale already.
func (h *Hub) outdateAll(s subject) {
	list := h.fresh[s]
	if list == nil {
		return
	}
	for entry := list.Front(); entry != nil; entry = list.Front() {
		list.Remove(entry)
		entry.Value.stale = true
		h.schedule(entry.Value)
	}
}

// listen puts q in the list of each subject that it reads.
func (h *Hub) listen(q *query) {
	for i := range q.places {
		p := &q.places[i]
		list := h.fresh[p.subject]
		if list == nil {
			list = new(fifo.Queue[*query])
			h.fresh[p.subject] = list
		}
		list.Remove(&p.entry)
		list.PushBack(&p.entry)
	}
}

// setSources leaves q in no list.
func (h *Hub) setSources(q *query, sources conn.Tables) {
	for i := range q.places {
		p := &q.places[i]
		if list := h.fresh[p.subject]; list != nil && list.Remove(&p.entry) && list.Front() == nil {
			delete(h.fresh, p.subject)
		}
	}
	q.sources, q.places = sources, []place{{subject: everything}}
	if sources.All {
		q.places = append(q.places, place{subject: anyTable})
	} else {
		for _, name := range sources.Names {
			q.places = append(q.places, place{subject: subject{table: name}})
		}
	}
	for i := range q.places {
		q.places[i].entry.Value = q
	}
}
