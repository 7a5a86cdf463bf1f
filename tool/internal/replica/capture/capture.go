// Package capture has Litestream copy each commit from the WAL, and starts the WAL over.
// All that rests on how Litestream reads a WAL is here.
//
// Litestream only reads. Its own checkpoints give up their read lock, after which a failure can
// lose a commit. In their place one rule holds at every instant: a read transaction, the pin,
// is open, and a new pin replaces it only once all that the new one sees has been captured.
// SQLite copies no frame past a reader into the database, and starts the WAL over only when all
// are copied. So whoever checkpoints, and whichever step fails, no uncaptured frame is overwritten.
//
// The order of locks is WAL.restarting, the gate, WAL.mu. Every use of SQLite holds WAL.mu.
package capture

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"
)

// WAL is the log of a database that is being replicated. It is safe for concurrent use.
type WAL struct {
	path     string
	files    Files
	db       *litestream.DB
	links    string // a directory, if Litestream needs other names for the files
	sql      *sql.DB
	pins     *sql.DB // read-only
	index    index
	pageSize int
	reading  atomic.Bool // for a snapshot, during which the database file must not change

	restarting sync.Mutex
	gate       gate
	setback    setback

	mu     sync.Mutex
	closed bool
	pin    *sql.Tx
	pinned ltx.TXID // the capture that let the pin move. Once there is a later one, the WAL cannot start over
}

// newPin takes no context, whose end would roll it back.
func (w *WAL) newPin() (*sql.Tx, error) {
	pin, err := w.pins.Begin()
	if err != nil {
		return nil, err
	}
	if _, err := pin.Exec("PRAGMA schema_version"); err != nil {
		return nil, errors.Join(err, pin.Rollback())
	}
	return pin, nil
}

func makeLockTable(db *sql.DB) error {
	_, err := db.Exec("CREATE TABLE IF NOT EXISTS _litestream_lock (id INTEGER)")
	return err
}

// addFrame commits one page. If the WAL can start over, that makes it.
func addFrame(db *sql.DB) error {
	_, err := db.Exec(`CREATE TABLE IF NOT EXISTS _litestream_seq (id INTEGER PRIMARY KEY, seq INTEGER);
		INSERT INTO _litestream_seq VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET seq = seq + 1`)
	return err
}

// Write makes a write of the supervisor's own.
func (w *WAL) Write(ctx context.Context, write func(*sql.DB) error) error {
	w.restarting.Lock()
	defer w.restarting.Unlock()
	_, err := w.gate.shut(ctx, fromNow(MaxHold)) // if it stays open, SQLite waits its own way
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.gate.open()
	if err != nil {
		return err
	}
	return write(w.sql)
}

// WriteLast makes a write of one page and captures it. It returns the last transaction that may hold anybody else's commit.
func (w *WAL) WriteLast(ctx context.Context, write func(db *sql.DB, as ltx.TXID) error) (others ltx.TXID, err error) {
	var before file
	err = w.Write(ctx, func(db *sql.DB) (err error) {
		if before, err = w.capture(ctx); err != nil {
			return err
		}
		return write(db, before.MaxTXID+1)
	})
	if err != nil {
		return 0, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	last, err := w.capture(ctx)
	if last.MaxTXID == before.MaxTXID+1 && last.WALSize == int64(litestream.WALFrameHeaderSize+w.pageSize) {
		return before.MaxTXID, err
	}
	return last.MaxTXID, err
}

// Capture copies new commits into local files. It returns the last, which holds every commit made before the call.
func (w *WAL) Capture(ctx context.Context) (ltx.TXID, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last, err := w.capture(ctx)
	return last.MaxTXID, err
}

func (w *WAL) capture(ctx context.Context) (last file, err error) {
	if err := context.Cause(ctx); err != nil {
		return last, err
	}
	committed, err := w.index.read()
	if err == nil {
		err = w.resume(ctx, committed)
	}
	if err == nil {
		err = w.db.Sync(ctx)
	}
	if err == nil {
		last, err = w.lastFile()
	}
	// Litestream takes a failed read for the end of the WAL.
	if end := committed.end(w.pageSize); err == nil && last.salts() == committed.salts && last.end() < end {
		err = fmt.Errorf("%s has commits up to byte %d, but can be read only up to %d", w.path+"-wal", end, last.end())
	}
	return last, err
}

// advance moves the pin to the last commit.
func (w *WAL) advance(ctx context.Context) error {
	pin, err := w.newPin()
	if err != nil {
		return err
	}
	last, err := w.capture(ctx)
	var now state
	if err == nil {
		now, err = w.index.read()
	}
	if err == nil {
		w.pin, pin, w.pinned = pin, w.pin, last.MaxTXID
		if last.exceeds(now) {
			w.pinned = 0
		}
	}
	return errors.Join(err, pin.Rollback())
}

// Snapshot writes the whole database as of the transaction that it returns. Meanwhile the WAL does not start over.
func (w *WAL) Snapshot(ctx context.Context, to io.Writer) (ltx.TXID, error) {
	w.reading.Store(true)
	defer w.reading.Store(false)
	last, pages, err := w.openSnapshot(ctx)
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(to, pages)
	if err = errors.Join(err, pages.Close()); err != nil {
		return 0, err
	}
	if now, err := w.salts(); err != nil || now != last.salts() {
		return 0, errors.Join(err, errors.New("the WAL started over during the snapshot"))
	}
	return last.MaxTXID, nil
}

func (w *WAL) openSnapshot(ctx context.Context) (last file, pages io.ReadCloser, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// Litestream reads pages from the WAL, so the next writer must not start it over.
	if last, err = w.capture(ctx); err == nil && last.MaxTXID == w.pinned {
		if err = addFrame(w.sql); err == nil {
			last, err = w.capture(ctx)
		}
	}
	if err == nil {
		_, pages, err = w.db.SnapshotReader(ctx)
	}
	return last, pages, err
}
