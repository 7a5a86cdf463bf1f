package watch

import (
	"slices"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/fifo"
)

// Stale queries wait in one of three lanes, so that quick ones do not wait for slow ones.
const (
	firstLane = iota // a watcher has no rows yet
	quickLane
	slowLane
	laneCount
)

const (
	slowRun = 5 * time.Millisecond
	// A worker whose run has lasted stuckAfter leaves its place in the lane to another.
	stuckAfter     = 20 * time.Millisecond
	slowStuckAfter = 250 * time.Millisecond
	mostStuck      = 16

	// While commits keep coming, reruns would never end, and would take the cores from the
	// writer. So after each stint a worker rests for longer than it has worked.
	stint       = 4 * time.Millisecond
	restFactor  = 4
	longestRest = 100 * time.Millisecond
	wakeCost    = 3 * time.Microsecond // counts as work, though the watcher's goroutine does it
)

// lane is a queue of queries, and the goroutines that run them for as long as there are any.
type lane struct {
	queue   fifo.Queue[*query]
	width   int
	workers []*worker // at most width
	stuck   int       // further ones, which end with their run
}

type worker struct {
	since time.Duration // when its run began; 0 between runs
	stuck bool
}

// schedule queues q if it should run.
func (h *Hub) schedule(q *query) {
	if !q.stale || q.running || !q.wanted() {
		return
	}
	l := &h.lanes[quickLane]
	if q.newcomers {
		l = &h.lanes[firstLane]
	} else if q.slow {
		l = &h.lanes[slowLane]
	}
	if q.lane != l {
		q.leaveLane()
		q.lane = l
		l.queue.PushBack(&q.turn)
		h.staff(l)
	}
}

func (q *query) leaveLane() {
	if q.lane != nil {
		q.lane.queue.Remove(&q.turn)
		q.lane = nil
	}
}

// staff adds a worker to a lane that has work and room.
func (h *Hub) staff(l *lane) {
	if len(l.workers) < l.width && l.queue.Front() != nil && h.outside.ready && h.closed.Err() == nil {
		w := new(worker)
		l.workers = append(l.workers, w)
		h.goroutines.Go(func() { h.work(l, w) })
	}
}

// unstick keeps a query that takes very long from holding up the others.
func (h *Hub) unstick() {
	for i := range h.lanes {
		l, patience := &h.lanes[i], stuckAfter
		if i == slowLane {
			patience = slowStuckAfter
		}
		l.workers = slices.DeleteFunc(l.workers, func(w *worker) bool {
			if w.since != 0 && clock.Now()-w.since >= patience && l.stuck < mostStuck {
				w.stuck = true
				l.stuck++
			}
			return w.stuck
		})
		h.staff(l)
	}
}

func (h *Hub) work(l *lane, w *worker) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer func() {
		if w.stuck {
			l.stuck--
		}
		l.workers = slices.DeleteFunc(l.workers, func(other *worker) bool { return other == w })
	}()
	began, commits := clock.Now(), h.commits
	for l.queue.Front() != nil && !w.stuck && h.closed.Err() == nil {
		now := clock.Now()
		if now-began < stint {
			w.since = now
			q := l.queue.Front().Value
			began -= time.Duration(h.rerun(q)) * wakeCost
			w.since = 0
			continue
		}
		if h.commits != commits && l != &h.lanes[firstLane] {
			h.rest(min(restFactor*(now-began), longestRest))
		}
		began, commits = clock.Now(), h.commits
	}
}

// rest lets go of h.mu meanwhile.
func (h *Hub) rest(length time.Duration) {
	h.mu.Unlock()
	defer h.mu.Lock()
	select {
	case <-time.After(length):
	case <-h.closed.Done():
	}
}

var errGoexit = dberr.New(dberr.Misuse, "", "a callback of a live query called runtime.Goexit")

// rerun lets go of h.mu meanwhile, and returns how many watchers it has woken.
func (h *Hub) rerun(q *query) (woken int) {
	q.leaveLane()
	q.stale, q.newcomers, q.running, q.current = false, false, true, take(&q.next)
	h.listen(q)
	began, commits := clock.Now(), h.commits
	h.mu.Unlock()

	var result *Result
	var err error = errGoexit
	defer func() {
		if cause := recover(); cause != nil { // of OnConnect or Trace, which have no caller here to take it
			err = dberr.New(dberr.Misuse, q.sql, "a callback of a live query panicked: %v", cause)
		}
		h.mu.Lock()
		q.running, q.slow = false, clock.Now()-began >= slowRun
		if q.watchers == 0 || h.closed.Err() != nil {
			return
		}
		current, change := take(&q.current), h.settle(q, result, err, commits)
		h.schedule(q)
		woken = current.waiting() + change.waiting()
		h.mu.Unlock() // waking thousands takes too long for the writer to wait
		current.send(result, err)
		change.send(result, err)
		h.mu.Lock()
	}()
	result, err = h.run(q.ctx, q.sql, &q.args)
	return 0
}

// settle takes in the outcome of a run that began after so many commits, and returns q.change if it is due.
func (h *Hub) settle(q *query, result *Result, err error, commits uint64) (change *signal) {
	if err != nil {
		q.stale = true // a watcher that is not waiting now gets a run of its own
		return take(&q.change)
	}
	if !result.Sources.Equal(q.sources) {
		// A commit to one of its new tables may have passed it by.
		q.stale = q.stale || h.commits != commits
		h.setSources(q, result.Sources)
		h.listen(q)
	}
	if result.digest != q.digest {
		change = take(&q.change)
	}
	q.digest, q.result = result.digest, result
	q.forgetRows()
	return change
}
