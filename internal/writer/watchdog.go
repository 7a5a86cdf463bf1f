package writer

import (
	"errors"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/dberr"
)

var errOverstayed = dberr.Aborted(errors.New("a write kept other callers waiting for the busy timeout; give slow work the context of litepace.Alone"))

// whyStopped is the error of a holder that the watchdog has stopped.
func (w *Writer) whyStopped() error {
	if w.closed.Load() {
		return dberr.Aborted(dberr.ErrClosed).CausedBy(dberr.ErrClosed)
	}
	return errOverstayed
}

// watchdog is one timer for all waits, so that a write needs none of its own.
// It is set only while somebody waits. Writer.mu guards it.
type watchdog struct {
	timer        *time.Timer
	due          time.Duration // 0 while the timer is not set
	membersSince time.Duration // since when finished members have waited; 0 if none do
}

func (d *watchdog) stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
}

// A holder that keeps members waiting is first told to start no more statements, which
// costs nobody else their work. If a statement still runs a step later, it is interrupted.
func (w *Writer) step() time.Duration       { return w.db.BusyTimeout / 20 }
func (w *Writer) evictAfter() time.Duration { return w.db.BusyTimeout - 2*w.step() }

func (w *Writer) noteMembersWaiting(since time.Duration) {
	if w.watchdog.membersSince == 0 {
		w.watchdog.membersSince = since
		w.setAlarm(since + w.evictAfter())
	}
}

func (w *Writer) setAlarm(at time.Duration) {
	d := &w.watchdog
	if d.due != 0 && d.due <= at {
		return
	}
	d.due = at
	if d.timer == nil {
		d.timer = time.AfterFunc(at-clock.Now(), w.patrol)
	} else {
		d.timer.Reset(at - clock.Now())
	}
}

func (w *Writer) patrol() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := clock.Now()
	w.watchdog.due = 0
	since := w.watchdog.membersSince
	if closing := w.expireQueue(now); since == 0 {
		since = closing
	}
	if since == 0 {
		return
	}
	overdue := now - since - w.evictAfter()
	if overdue < 0 {
		w.setAlarm(now - overdue)
		return
	}
	if overdue >= w.step() && (w.holder.session == nil || w.holder.session.evicted.Load()) {
		if w.holder.killed.Store(true); w.holder.onKill != nil {
			w.holder.onKill()
		}
	}
	if s := w.holder.session; s != nil && !s.evicted.Load() {
		go s.evict()
	}
	w.setAlarm(now + max(w.step(), time.Millisecond))
}

// expireQueue fails the requests that have waited for the busy timeout.
// If Close is next, it returns since when that has waited.
func (w *Writer) expireQueue(now time.Duration) (closing time.Duration) {
	for head := w.queue.Front(); head != nil; head = w.queue.Front() {
		r := head.Value
		if r.patient {
			return r.since
		}
		if deadline := r.since + w.db.BusyTimeout; now < deadline {
			w.setAlarm(deadline)
			break
		}
		w.dequeue(r, now)
		r.err = dberr.New(dberr.Busy, "", "waited %v for the writer, which is held by %s", w.db.BusyTimeout, w.activity.Describe(w.holder.call))
		r.wake <- finished
	}
	return 0
}
