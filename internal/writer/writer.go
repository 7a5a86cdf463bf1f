// Package writer runs all writes on one connection, and lets callers that wait share a commit.
//
// There is no writer goroutine. One request at a time is the holder, and the connection and the open
// group are touched only on its behalf. For a statement, that is by the goroutine which leads. For a
// session it is by whoever holds Session.mu: a goroutine of its caller's, or the one that evicts it.
// A holder that has done its own work leads: it runs the queued statements of others, passes the
// connection to a queued session, or commits. After a commit it wakes the members, and then the next holder.
//
// A request that is queued is woken at most once to become the holder. A member, and a request that
// expires in the queue, is woken exactly once with its result. One that leaves the queue is not woken.
//
// Writer.mu guards the queue, who the holder is, the stats and the watchdog, which ends long waits in the
// queue and long holds of a group. Nothing blocks under it. docs/architecture.md has the order of all locks.
package writer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/fifo"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
)

// Gate is passed before each transaction and told of its end.
type Gate interface {
	Enter(ctx context.Context) error
	Leave(walBytes int64)
	// Pause keeps checkpoints from running until resume is called.
	Pause(ctx context.Context) (resume func(), err error)
}

// OpenGate is the [Gate] of a database without a WAL.
type OpenGate struct{}

// Enter never waits.
func (OpenGate) Enter(context.Context) error { return nil }

// Leave does nothing.
func (OpenGate) Leave(int64) {}

// Pause has nothing to pause.
func (OpenGate) Pause(context.Context) (func(), error) { return func() {}, nil }

// Writer is the write connection of one database.
type Writer struct {
	db       *conn.Database
	gate     Gate
	activity conn.Activity
	inFlight atomic.Int32 // callers between their call and its return
	// Not shared between databases: a channel belongs to the testing/synctest bubble that made it.
	requests sync.Pool

	// The holder's.
	conn   *conn.Conn
	unhold func() // ends the lock that stands in for conn while the database is idle
	group  group
	pacer  pacer

	mu        sync.Mutex
	holder    *request
	committer request // the holder during a commit
	queue     fifo.Queue[*request]
	closed    atomic.Bool // also read without mu
	watchdog  watchdog
	idler     idler
	stats     Stats
}

// Stats are running totals.
type Stats struct {
	Writes, Commits int64
	LargestGroup    int
	Waits           int64
	WaitTime        time.Duration
	Hits, Misses    int64
}

// request is one caller's claim on the writer.
type request struct {
	w     *Writer
	entry fifo.Entry[*request]
	wake  chan signal
	ctx   context.Context
	call  caller.Call
	since time.Duration // when it was queued

	query string // with args: a statement that any leader can run
	args  value.Args
	rows  *rows.Stream // where its rows go, if they are wanted

	session *Session // or this, which runs on its own goroutine
	first   bool     // it may take long, so it must not keep others' work waiting
	alone   bool     // nor may others follow it in its group
	patient bool     // it waits beyond the busy timeout

	shielded bool // others have uncommitted work, which an interrupt would destroy
	killed   atomic.Bool
	onKill   func() // may be nil
	result   conn.Result
	err      error
}

type signal uint8

const (
	finished signal = iota // the result is final
	yourTurn               // the request is now the holder
)

func (w *Writer) newRequest() *request {
	r := &request{w: w, wake: make(chan signal, 1)}
	r.entry.Value = r
	return r
}

type aloneKey struct{}

// Alone returns a context whose writes share no commit.
func Alone(ctx context.Context) context.Context { return context.WithValue(ctx, aloneKey{}, true) }

// Err makes the request its statements' [conn.Interrupter].
func (r *request) Err() error {
	switch {
	case r.killed.Load():
		return r.w.whyStopped()
	case r.mustFinish():
		return nil
	default:
		return r.ctx.Err()
	}
}

func (r *request) mustFinish() bool { return r.shielded && r.w.conn.Writing() }

// New returns a writer whose connection opens when it is first needed. [Writer.Start] must follow.
func New(db *conn.Database) *Writer {
	w := &Writer{db: db}
	w.requests.New = func() any { return w.newRequest() }
	w.committer.call = caller.Method("COMMIT")
	return w
}

// Open is [New], but connects at once, which creates the database if need be.
func Open(ctx context.Context, db *conn.Database) (*Writer, error) {
	w := New(db)
	if err := w.connect(ctx); err != nil {
		return nil, err
	}
	return w, nil
}

// Start connects the writer to the parts that it has to make room for.
func (w *Writer) Start(gate Gate, awaitReaders func(limit time.Duration)) {
	w.gate, w.pacer = gate, newPacer(awaitReaders)
}

// dropSpentConn runs while no transaction is open.
func (w *Writer) dropSpentConn() {
	if w.conn != nil && w.conn.Spent() {
		_ = w.conn.Close() // all that it wrote is committed, and a failure was reported when it broke
		w.conn = nil
	}
}

// connect runs while no transaction is open.
func (w *Writer) connect(ctx context.Context) (err error) {
	if w.dropSpentConn(); w.conn != nil {
		return nil
	}
	defer func() { // nobody could write again if a panic in OnConnect left with the writer
		if cause := recover(); cause != nil {
			err = dberr.New(dberr.Misuse, "", "OnConnect panicked: %v", cause)
		}
	}()
	if w.conn, err = w.db.Open(ctx, conn.Writer, &w.activity); err != nil {
		return err
	}
	w.endRest()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lookLater()
	return nil
}

// Exec runs a statement or script as one member of a group, and returns after the group's commit.
// If into is not nil, it receives all the rows of what must then be a single statement.
func (w *Writer) Exec(ctx context.Context, query string, args *value.Args, into *rows.Stream) (conn.Result, error) {
	r, _ := w.requests.Get().(*request)
	r.ctx, r.call, r.query, r.rows = ctx, caller.Method("Exec"), query, into
	// Copies, so that the caller's args can stay on its stack.
	r.args = value.Args{Values: append(r.args.Values, args.Values...), Names: slices.Clone(args.Names), Lists: slices.Clone(args.Lists), Session: args.KeepSession()}

	w.submit(r)

	result, err := r.result, r.err
	if err != nil {
		result = conn.Result{}
	}
	w.recycle(r)
	return result, err
}

func (w *Writer) submit(r *request) {
	w.inFlight.Add(1)
	defer w.inFlight.Add(-1)
	if w.acquire(r) {
		w.execute(r)
		w.lead()
		<-r.wake
	}
}

func (w *Writer) recycle(r *request) {
	clear(r.args.Values)
	r.args = value.Args{Values: r.args.Values[:0]}
	r.ctx, r.rows, r.query, r.result, r.err = nil, nil, "", conn.Result{}, nil
	r.shielded, r.first = false, false
	if !r.killed.Load() {
		w.requests.Put(r)
	}
}

// Close lets the callers that are already waiting write, refuses later ones,
// and runs last before it closes the connection.
func (w *Writer) Close(last func()) error {
	r := w.newRequest()
	r.ctx, r.call, r.first, r.patient = context.Background(), caller.Method("Close"), true, true
	if !w.acquire(r) {
		return r.err
	}
	var err error
	if w.dropSpentConn(); w.conn == nil && w.db.Access == conn.ReadWrite && w.db.HasWAL() {
		// Only a connection that may write folds the WAL into the file as it closes.
		w.conn, err = w.db.Open(context.Background(), conn.Checkpointer, &w.activity)
	}
	w.endRest()
	last()
	w.mu.Lock()
	w.watchdog.stop()
	if w.idler.timer != nil {
		w.idler.timer.Stop()
	}
	w.mu.Unlock()
	return errors.Join(err, w.conn.Close())
}

// Idle reports whether a write would start at once.
func (w *Writer) Idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.holder == nil || w.holder == &w.committer
}

// Stats returns the totals so far.
func (w *Writer) Stats() Stats {
	w.mu.Lock()
	defer w.mu.Unlock()
	stats := w.stats
	stats.Hits, stats.Misses = w.activity.Hits.Load(), w.activity.Misses.Load()
	return stats
}

// acquire reports whether r became the holder. If not, r has its result:
// a leader has run it, or it was refused.
func (w *Writer) acquire(r *request) bool {
	if w.Nested(r.ctx) {
		r.err = dberr.ErrNested
		return false
	}
	if r.err = r.ctx.Err(); r.err != nil {
		return false
	}
	r.alone = r.ctx.Value(aloneKey{}) != nil
	r.first = r.first || r.alone
	w.mu.Lock()
	if w.closed.Load() {
		w.mu.Unlock()
		r.err = dberr.ErrClosed
		return false
	}
	if r.patient {
		w.closed.Store(true)
	}
	if w.holder == nil {
		w.holder = r
		w.mu.Unlock()
		return true
	}
	r.since = clock.Now()
	w.queue.PushBack(&r.entry)
	w.stats.Waits++
	w.setAlarm(r.since + w.db.BusyTimeout)
	w.mu.Unlock()

	select {
	case signal := <-r.wake:
		return signal == yourTurn
	case <-r.ctx.Done():
	}
	w.mu.Lock()
	left := w.dequeue(r, clock.Now())
	w.mu.Unlock()
	if left {
		r.err = r.ctx.Err()
		return false
	}
	return <-r.wake == yourTurn // its work has begun, so it must learn the outcome
}

func (w *Writer) dequeue(r *request, now time.Duration) bool {
	queued := w.queue.Remove(&r.entry)
	if queued {
		w.stats.WaitTime += max(now-r.since, 0)
	}
	return queued
}

// pass makes the next request the holder. No group is open.
func (w *Writer) pass() {
	w.mu.Lock()
	var next *request
	if head := w.queue.Front(); head != nil {
		next = head.Value
		w.dequeue(next, clock.Now())
	}
	w.holder = next
	w.mu.Unlock()
	if next != nil {
		next.wake <- yourTurn
	}
}

// Nested reports whether ctx is that of a write callback that is still running.
func (w *Writer) Nested(ctx context.Context) bool {
	running, _ := ctx.Value(w).(*atomic.Bool)
	return running != nil && running.Load()
}
