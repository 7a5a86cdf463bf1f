package writer

import (
	"errors"
	"runtime"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// maxGroupSize and MaxGroupAge bound a group. Its age counts from when its first member finished.
const maxGroupSize = 512

// MaxGroupAge is a variable so that tests of who shares a group do not depend on the machine's speed.
var MaxGroupAge = 5 * time.Millisecond

// maxYields is how often a leader lets callers that are on their way catch up before it commits.
const maxYields = 2

// group is one transaction. Its first member needs no savepoint: if that fails, so may the transaction.
type group struct {
	open     bool
	sealed   bool // it takes no more members
	began    time.Duration
	joinable time.Duration // since when
	yields   int
	members  []*request // they have finished, and wait for the commit
}

// execute runs the holder's statement and makes it a member. It declines a statement
// that members should not wait for, which cannot happen while no group is open.
func (w *Writer) execute(r *request) (ran bool) {
	r.shielded = w.group.open
	s, err := w.prepare(r)
	brief := err == nil && r.shielded && s.NeedsNoSavepoint(&r.args)
	// Nothing stops a session's statement for being slow.
	if err == nil && r.shielded && (s.Alone() || s.ChangesSchema() || r.args.Session != nil && !brief) {
		_ = s.Finish() // it has not run
		return false
	}
	joined, outcome := false, errGoexit
	defer func() { // also if a function of the user's ends this goroutine, which then cannot go on leading
		if w.settle(r, joined, outcome); errors.Is(outcome, errGoexit) {
			w.lead()
		}
	}()
	switch {
	case err != nil:
	case s.Alone():
		err = w.runAlone(r, s)
	case brief:
		if err = r.run(s); conn.MayFailHalfway(err) {
			w.conn.Rollback()
		}
	default:
		if err = w.join(r); err == nil {
			joined = true
			w.conn.Watch(r)
			err = r.run(s)
		}
	}
	if r.args.Session != nil && errors.Is(err, dberr.ErrConstraint) && !brief && s.MayKeepRows() {
		err = conn.ErrNeedsPlain // we undo them
	}
	outcome = err
	return true
}

var errGoexit = errors.New("litepace: an SQL function called runtime.Goexit")

func (w *Writer) prepare(r *request) (*conn.Stmt, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	if !w.group.open {
		if err := w.connect(r.ctx); err != nil {
			return nil, err
		}
	}
	w.conn.Watch(r)
	s, err := w.conn.Prepare(r.query)
	if err != nil {
		return nil, err
	}
	if r.args.Session != nil && !s.Shareable() {
		return nil, conn.ErrNeedsPlain
	}
	return s, s.CheckStandsAlone()
}

func (w *Writer) runAlone(r *request, s *conn.Stmt) error {
	resume, err := w.gate.Pause(r.ctx) // the statement may itself be a checkpoint
	if err != nil {
		return err
	}
	defer resume()
	return r.run(s)
}

func (r *request) run(s *conn.Stmt) (err error) {
	if r.rows == nil {
		r.result, err = s.Exec(&r.args)
		return err
	}
	if s, err = s.Query(&r.args); err != nil {
		return err
	}
	return r.rows.ReadAll(s)
}

// join gives the holder its place in the group: a savepoint, or a new transaction.
func (w *Writer) join(r *request) error {
	if r.shielded = w.group.open; r.shielded {
		return w.conn.OpenSavepoint(0)
	}
	w.pacer.rest()
	if err := w.connect(r.ctx); err != nil {
		return err
	}
	if err := w.gate.Enter(r.ctx); err != nil {
		return err
	}
	w.conn.Watch(r)
	if err := w.conn.BeginWrite(); err != nil {
		w.conn.Rollback()
		w.gate.Leave(w.conn.WALBytes())
		return err
	}
	w.group.open, w.group.began, w.group.joinable, w.group.yields = true, clock.Now(), 0, 0
	return nil
}

// settle keeps or undoes the work of the holder, which ended with err, and makes it a member.
func (w *Writer) settle(r *request, joined bool, err error) {
	if c := w.conn; c != nil {
		c.FinishAll()
		if joined {
			err = w.keepOrUndo(r, err)
		}
		// Another member could roll back to a savepoint that the first has left.
		w.group.sealed = r.alone || c.UserLeftMarks() || !r.shielded && c.UsedSavepoints()
		c.ForgetUser()
	}
	if w.group.open && !w.conn.InTransaction() {
		if err == nil {
			err = dberr.Aborted(errDropped)
		}
		w.endGroup(dberr.Aborted(err))
	}
	r.err = err
	w.group.members = append(w.group.members, r)
}

var errDropped = errors.New("SQLite rolled the transaction back")

func (w *Writer) keepOrUndo(r *request, err error) error {
	c := w.conn
	if !c.InTransaction() {
		return err
	}
	if err == nil {
		err = r.ctx.Err()
	}
	if err == nil {
		err = c.CheckDeferredKeys()
	}
	if err == nil && r.shielded {
		err = c.ReleaseSavepoint(0)
	}
	if err != nil && (!r.shielded || c.UndoSavepoint(0) != nil) {
		c.Rollback()
	}
	return err
}

// lead adds queued requests to the group until it commits or another goroutine takes over.
func (w *Writer) lead() {
	for {
		r := w.nextMember()
		switch {
		case r == nil:
			w.mu.Lock()
			w.holder = &w.committer // the last holder may be woken and gone before the next is chosen
			w.mu.Unlock()
			w.commit()
			w.pass()
			return
		case r.session != nil:
			r.wake <- yourTurn
			return
		case !w.execute(r):
			w.commit()
			r.wake <- yourTurn
			return
		}
	}
}

// nextMember makes the head of the queue the holder if it may join the open group.
func (w *Writer) nextMember() *request {
	g := &w.group
	for g.open && !g.sealed && len(g.members) < maxGroupSize && int(w.inFlight.Load()) > len(g.members) {
		now := clock.Now()
		if g.joinable == 0 {
			g.joinable = now
		} else if now-g.joinable > MaxGroupAge {
			break
		}
		w.mu.Lock()
		head := w.queue.Front()
		if head != nil && !head.Value.first {
			w.holder = head.Value
			w.dequeue(w.holder, now)
			w.noteMembersWaiting(g.joinable)
			w.mu.Unlock()
			return head.Value
		}
		w.mu.Unlock()
		if head != nil || g.yields == maxYields {
			break
		}
		g.yields++
		runtime.Gosched()
	}
	return nil
}

func (w *Writer) commit() {
	if !w.group.open {
		w.wakeMembers(nil)
		return
	}
	err := w.conn.Commit()
	if err != nil {
		err = dberr.CommitFailed(err)
	}
	w.endGroup(err)
}

// endGroup runs once the transaction is gone: committed, unless there is a failure.
func (w *Writer) endGroup(failure error) {
	g := &w.group
	g.open = false
	w.gate.Leave(w.conn.WALBytes())
	w.pacer.worked(clock.Now() - g.began)

	w.mu.Lock()
	w.watchdog.membersSince = 0
	if failure == nil {
		w.stats.Commits++
		w.stats.Writes += int64(len(g.members))
		w.stats.LargestGroup = max(w.stats.LargestGroup, len(g.members))
	}
	w.mu.Unlock()
	w.wakeMembers(failure)
}

func (w *Writer) wakeMembers(failure error) {
	w.dropSpentConn()
	for i, r := range w.group.members {
		w.group.members[i] = nil
		// A member's own error may rest on a row that is now gone, unless it was cancelled.
		if failure != nil && r.err == nil {
			r.err = failure
		} else if failure != nil && !errors.Is(r.err, r.ctx.Err()) {
			r.err = dberr.Aborted(failure)
		}
		r.wake <- finished
	}
	w.group.members = w.group.members[:0]
}
