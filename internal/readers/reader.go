package readers

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// Reader is a connection, opened when first needed, and the snapshot that it has open.
// Only activity, since and lent may be read by anyone but its holder.
type Reader struct {
	pool *Pool
	conn *conn.Conn
	ctx  context.Context // of the running query

	// Between Acquire and Release the reader is in slot, or has moved to the locked lease.
	slot  *slot
	use   uint64 // the slot's count while this query runs
	lease *Lease

	lent atomic.Pointer[Lease] // until that is released
	idle bool                  // no query has run since the last trim

	version  conn.Version // read just before the snapshot was taken
	reusable bool
	since    atomic.Int64 // when the snapshot was taken; 0 without one
	activity conn.Activity

	_ cacheLinePad
}

// Err makes the reader its connection's [conn.Interrupter].
func (r *Reader) Err() error {
	if r.pool.halted.Load() {
		return dberr.ErrClosed
	}
	return r.ctx.Err()
}

// Conn is the reader's connection.
func (r *Reader) Conn() *conn.Conn { return r.conn }

// Release finishes the reader's statements and gives it back.
func (r *Reader) Release() {
	if s := r.takeSlot(); s != nil {
		s.release()
	} else if l := r.takeLease(); l != nil {
		l.Release()
	}
}

// begin makes sure that the next query sees every commit made so far.
func (r *Reader) begin(ctx context.Context) error {
	if r.idle = false; r.conn == nil {
		c, err := r.pool.db.Open(ctx, conn.Reader, &r.activity)
		if err != nil {
			return err
		}
		r.conn = c
		r.pool.overflow.trimLater()
	}
	var current conn.Version
	known := r.conn.ReadVersion(&current)
	if r.since.Load() != 0 && current == r.version {
		r.watch(ctx)
		return nil
	}
	if r.dropSnapshot(); r.conn == nil || r.conn.StatisticsChanged() {
		_ = r.close() // read-only: nothing can be lost
		return r.begin(ctx)
	}
	r.version, r.reusable = current, known && r.pool.noteWAL(r.conn.WALBytesAt(&current))
	r.since.Store(int64(clock.Now()))
	r.watch(ctx)
	return r.conn.BeginRead()
}

func (r *Reader) watch(ctx context.Context) {
	r.ctx = ctx
	r.conn.Watch(r)
}

// end keeps the snapshot only if it can be reused and was taken after notBefore.
func (r *Reader) end(notBefore time.Duration) (kept bool) {
	if r.conn == nil {
		return false
	}
	r.conn.Watch(nil)
	r.ctx = nil
	r.conn.FinishAll()
	// SQLite ends the transaction by itself after some errors.
	if r.reusable && r.since.Load() > int64(notBefore) && r.conn.InTransaction() && !r.conn.Spent() {
		return true
	}
	r.dropSnapshot()
	return false
}

func (r *Reader) dropSnapshot() {
	r.conn.EndRead()
	r.since.Store(0)
	if r.conn.Spent() {
		_ = r.close() // read-only: nothing can be lost
	}
}

func (r *Reader) close() error {
	c := r.conn
	r.conn = nil
	r.since.Store(0)
	return c.Close()
}
