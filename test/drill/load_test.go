//go:build e2e && unix

package drill

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var lastID atomic.Int64

// write is a commit that the application acknowledged.
type write struct {
	id     int64
	at     time.Time
	synced bool
}

// load is clients that write to a node until they are stopped or it fails.
type load struct {
	w       *world
	cancel  context.CancelFunc
	clients sync.WaitGroup

	mu     sync.Mutex
	writes []write
	errors []error
}

// startLoad has each of four clients commit every few milliseconds. Some of them follow that with Sync.
func (n *node) startLoad(syncing int) *load {
	ctx, cancel := context.WithCancel(n.w.Context())
	l := &load{w: n.w, cancel: cancel}
	n.w.Cleanup(l.clients.Wait)
	for client := range 4 {
		l.clients.Go(func() {
			for ctx.Err() == nil && l.write(n, client < syncing) {
				time.Sleep(size(20*time.Millisecond, 2*time.Millisecond))
			}
		})
	}
	return l
}

func (l *load) write(n *node, sync bool) bool {
	id := 1000 + lastID.Add(1) // the small ones are for tests to name
	_, err := n.try("exec", enter(id))
	committed, at := err == nil, time.Now()
	if committed && sync {
		_, err = n.try("sync", "")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if committed {
		l.writes = append(l.writes, write{id, at, sync && err == nil})
	}
	if err != nil {
		l.errors = append(l.errors, err)
	}
	return err == nil
}

func (l *load) count(syncedOnly bool) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.writes {
		if w.synced || !syncedOnly {
			n++
		}
	}
	return n
}

// progress waits for a few more writes.
func (l *load) progress(syncedOnly bool) *load {
	l.w.Helper()
	before := l.count(syncedOnly)
	l.w.await("writes", func() bool { return l.count(syncedOnly) >= before+3 })
	return l
}

func (l *load) stop() *load {
	l.cancel()
	l.clients.Wait()
	return l
}

// flawless stops a load that must have met no error.
func (l *load) flawless() *load {
	l.w.Helper()
	if l.stop(); len(l.errors) > 0 {
		l.w.Fatal(l.errors)
	}
	return l
}

// lostFrom returns the writes that are not among the entries. None of them may have been synced.
func (l *load) lostFrom(entries string) (lost []write) {
	l.w.Helper()
	present := map[string]bool{}
	for id := range strings.FieldsSeq(entries) {
		present[id] = true
	}
	for _, w := range l.stop().writes {
		if present[strconv.FormatInt(w.id, 10)] {
			continue
		}
		if lost = append(lost, w); w.synced {
			l.w.Fatalf("entry %d was synced, and is lost", w.id)
		}
	}
	return lost
}

func (l *load) allIn(entries string) {
	l.w.Helper()
	if lost := l.lostFrom(entries); len(lost) > 0 {
		l.w.Fatalf("%d of %d entries are lost, such as %d", len(lost), len(l.writes), lost[0].id)
	}
}

// entries lists them, and checks that they agree with their total.
func (n *node) entries() string {
	n.w.Helper()
	n.w.equal(n.do("get", isWhole), 1)
	return n.do("get", allEntries)
}
