package writer

import (
	"context"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
)

// idler gives back the memory of a connection that has not been used for [conn.IdleLife].
// Its timer is set only while there is such a connection. Writer.mu guards it.
type idler struct {
	timer      *time.Timer
	statements int64 // the count when the timer was set
}

func (w *Writer) statements() int64 {
	return w.activity.Hits.Load() + w.activity.Misses.Load() + w.stats.Commits
}

// lookLater needs Writer.mu.
func (w *Writer) lookLater() {
	switch w.idler.statements = w.statements(); {
	case w.db.Access != conn.ReadWrite || w.closed.Load():
	case w.idler.timer == nil:
		w.idler.timer = time.AfterFunc(conn.IdleLife, w.restIfIdle)
	default:
		w.idler.timer.Reset(conn.IdleLife)
	}
}

// restIfIdle closes the connection but keeps its lock, by which `litepace run` knows not to replace the file.
func (w *Writer) restIfIdle() {
	r := w.newRequest()
	r.ctx, r.call = context.Background(), caller.Method("closing an idle connection")
	w.mu.Lock()
	if w.holder != nil || w.statements() != w.idler.statements {
		w.lookLater()
		w.mu.Unlock()
		return
	}
	w.holder = r
	w.mu.Unlock()
	defer w.pass()
	if w.unhold != nil {
		return
	}
	var err error
	if w.unhold, err = w.db.Hold(); err == nil {
		_ = w.conn.Close() // all that it wrote is committed
		w.conn = nil
	}
}

// endRest comes once a connection has the lock again.
func (w *Writer) endRest() {
	if w.unhold != nil {
		w.unhold()
		w.unhold = nil
	}
}
