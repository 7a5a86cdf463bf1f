package capture

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replica/durable"
)

// MaxHold is the longest that writers should be held for readers to leave the WAL.
// Overlapping reads need up to three times their length.
const MaxHold = 2 * time.Second

const (
	// A WAL that is smaller has just started over, at the request of somebody else.
	smallBytes = 4 << 20
	// More than this takes too long to copy while writers are held, or for [WAL.point] to rewrite.
	largeBytes = 64 << 20

	readerPatience    = supervisor.LongestRead + 100*time.Millisecond
	minRest, maxRest  = 250 * time.Millisecond, 8 * time.Second
	pollReadersPeriod = 3 * time.Millisecond
)

func fromNow(d time.Duration) time.Time { return time.Now().Add(d) }

// setback remembers that writers were held in vain, so that long reads cost them little.
type setback struct {
	at    state
	rest  time.Duration
	until time.Time
}

// Exceeds reports whether more than usedBytes of the WAL are in use, or its file is larger than is kept.
func (w *WAL) Exceeds(usedBytes int64) (bool, error) {
	now, err := w.index.read()
	if err != nil {
		return false, err
	}
	info, err := os.Stat(w.db.WALPath())
	return err == nil && (now.end(w.pageSize) > usedBytes || info.Size() > supervisor.KeepWALBytes), err
}

// Prepare does what it can of a restart's work while writes go on.
func (w *WAL) Prepare(ctx context.Context) error {
	if err := durable.Sync(w.db.WALPath()); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reading.Load() {
		return nil
	}
	_, err := w.copy(ctx)
	return err
}

// copy captures the WAL, and copies it into the database as far as its readers allow.
func (w *WAL) copy(ctx context.Context) (state, error) {
	if err := w.advance(ctx); err != nil {
		return state{}, err
	}
	if _, err := w.sql.Exec("PRAGMA wal_checkpoint(PASSIVE)"); err != nil {
		return state{}, err
	}
	return w.index.read()
}

// Restart reports whether the WAL has started over. It holds the writers of
// every process, and gives up on waiting for them and for readers after limit.
func (w *WAL) Restart(ctx context.Context, limit time.Duration) (restarted bool, err error) {
	deadline := fromNow(limit)
	w.restarting.Lock()
	defer w.restarting.Unlock()
	if err := context.Cause(ctx); err != nil {
		return false, err
	}
	if large, err := w.Exceeds(smallBytes); err != nil || !large {
		w.setback = setback{}
		return err == nil, err
	}
	if futile, err := w.futile(ctx); err != nil || futile {
		return false, err
	}
	began := time.Now()
	if err := w.catchUp(ctx); err != nil {
		return false, err
	}
	deadline = deadline.Add(time.Since(began))
	if shut, err := w.gate.shut(ctx, deadline); !shut {
		return false, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.gate.open()
	if w.reading.Load() {
		return false, nil
	}
	at, drained, err := w.drain(ctx, deadline)
	if drained {
		restarted, err = w.startOver(at)
	}
	if restarted {
		w.setback = setback{}
		go w.note(ctx)
	} else {
		rest := min(max(4*w.setback.rest, minRest), maxRest)
		w.setback = setback{at, rest, fromNow(rest)}
	}
	return restarted, err
}

// note has the last file name the new run at once. After a crash, that is what shows that no commit is missing.
// It runs on its own, so that writers need not wait for it.
func (w *WAL) note(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil || w.closed {
		return
	}
	if committed, err := w.index.read(); err == nil {
		_ = w.resume(ctx, committed) // the next capture meets any error again
	}
}

// catchUp copies a large backlog while writes go on. A small one would only grow meanwhile.
func (w *WAL) catchUp(ctx context.Context) error {
	now, err := w.index.read()
	if err != nil || (int64(now.frames)-int64(now.copied))*int64(w.pageSize) < largeBytes {
		return err
	}
	return w.Prepare(ctx)
}

// futile reports whether it is too soon after a setback, or the read that caused it is still open.
func (w *WAL) futile(ctx context.Context) (bool, error) {
	if w.setback.rest == 0 {
		return w.reading.Load(), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reading.Load() || time.Now().Before(w.setback.until) {
		return true, nil
	}
	now, err := w.copy(ctx)
	if err != nil || now.salts != w.setback.at.salts || now.copied != w.setback.at.copied {
		return false, err
	}
	if now.copied < now.frames {
		return true, nil
	}
	return w.index.hasReaders()
}

// drain waits, behind the gate, until all of the WAL is copied and nobody reads it.
//
// It polls rather than let SQLite wait: SQLite would wait for one lock, which
// overlapping readers can hold for ever even though each of them is short.
func (w *WAL) drain(ctx context.Context, deadline time.Time) (now state, drained bool, err error) {
	last, err := w.capture(ctx)
	if err == nil && last.bytes > largeBytes {
		err = addFrame(w.sql)
	}
	if err != nil {
		return now, false, err
	}
	if shut, err := w.gate.shut(ctx, deadline); !shut { // any write of ours has opened it
		return now, false, err
	}
	for patience := fromNow(readerPatience); ; time.Sleep(pollReadersPeriod) {
		before := now
		if now, err = w.copy(ctx); err != nil {
			return now, false, err
		}
		if now.copied == now.frames {
			if read, err := w.index.hasReaders(); err != nil {
				return now, false, err
			} else if !read {
				err = w.advance(ctx) // a pin that is taken now needs nothing from the WAL
				return now, err == nil, err
			}
		}
		if now != before {
			patience = fromNow(readerPatience)
		}
		if time.Now().After(patience) || time.Now().After(deadline) {
			return now, false, nil
		}
	}
}

// startOver also cuts a large file down, by journal_size_limit.
func (w *WAL) startOver(drained state) (bool, error) {
	if err := addFrame(w.sql); err != nil {
		return false, err
	}
	now, err := w.index.read()
	return err == nil && (now.salts != drained.salts || drained.frames == 0), err
}

// Reading reports whether a read in another process needs the WAL.
func (w *WAL) Reading() bool {
	read, err := w.index.hasReaders()
	return read || err != nil
}

// Settle captures the WAL, moves all of it into the database file, and empties it. It calls settled while
// that file is exactly the last transaction. Only Close may follow.
func (w *WAL) Settle(ctx context.Context, settled func(ltx.TXID) error) error {
	w.restarting.Lock()
	defer w.restarting.Unlock()
	deadline := fromNow(MaxHold)
	if shut, err := w.gate.shut(ctx, deadline); !shut {
		return cmp.Or(err, errors.New("another process is writing it"))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.gate.open()
	if _, drained, err := w.drain(ctx, deadline); !drained {
		return cmp.Or(err, errors.New("another process is reading it"))
	}
	last, err := w.lastFile()
	if err == nil {
		err = settled(last.MaxTXID)
	}
	if err == nil {
		err = w.pin.Rollback()
	}
	if err == nil {
		_, err = w.sql.Exec("PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return err
}
