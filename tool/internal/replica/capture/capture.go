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
	"math"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"
	"modernc.org/sqlite"

	"github.com/litepace/litepace/internal/supervisor"
)

// WAL is the log of a database that is being replicated. It is safe for concurrent use.
type WAL struct {
	db       *litestream.DB
	sql      *sql.DB
	index    index
	pageSize int
	reading  atomic.Bool // for a snapshot, during which the database file must not change

	restarting sync.Mutex
	gate       gate
	setback    setback

	mu     sync.Mutex
	pin    *sql.Tx
	pinned ltx.TXID // the capture that let the pin move. Once there is a later one, the WAL cannot start over
}

// disarm gives Litestream's connections, which it knows by their DSN, temporary tables that
// hide the two through which it locks the database.
var disarm = sync.OnceFunc(func() {
	sqlite.RegisterConnectionHook(func(conn sqlite.ExecQuerierContext, dsn string) error {
		if !strings.HasSuffix(dsn, "&_pragma=wal_autocheckpoint(0)") {
			return nil
		}
		_, err := conn.ExecContext(context.Background(), `PRAGMA temp_store = memory;
			CREATE TEMP TABLE _litestream_seq(id INTEGER PRIMARY KEY, seq INTEGER);
			CREATE TEMP TABLE _litestream_lock(id INTEGER)`, nil)
		return err
	})
})

// Open opens db, which must be in WAL mode and have no local files yet. The first capture is the whole database.
func Open(ctx context.Context, db *litestream.DB) (_ *WAL, err error) {
	disarm()
	db.MonitorInterval, db.CheckpointInterval, db.ShutdownSyncTimeout = 0, 0, 0
	db.MinCheckpointPageN, db.TruncatePageN = math.MaxInt32, -1
	w := &WAL{db: db}
	w.sql, err = sql.Open("sqlite", "file:"+(&url.URL{Path: db.Path()}).EscapedPath()+"?mode=rw&"+url.Values{"_pragma": {
		"busy_timeout(5000)", "wal_autocheckpoint(0)", "synchronous(normal)", "checkpoint_fullfsync(on)",
		fmt.Sprintf("journal_size_limit(%d)", supervisor.KeepWALBytes),
	}}.Encode())
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	if w.pin, err = w.newPin(); err != nil {
		return nil, err
	}
	if err := w.pin.QueryRow("PRAGMA page_size").Scan(&w.pageSize); err != nil {
		return nil, err
	}
	if w.index.File, err = os.OpenFile(db.Path()+"-shm", os.O_RDWR, 0); err != nil {
		return nil, err
	}
	w.gate.index = w.index
	// Litestream would make this table with less patience for other writers.
	if err := w.Write(ctx, makeLockTable); err != nil {
		return nil, err
	}
	// With a frame past the pin, the WAL cannot start over under the first capture.
	if err := w.Write(ctx, addFrame); err != nil {
		return nil, err
	}
	return w, db.Open()
}

// newPin takes no context, whose end would roll it back.
func (w *WAL) newPin() (*sql.Tx, error) {
	pin, err := w.sql.Begin()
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
		err = fmt.Errorf("%s has commits up to byte %d, but can be read only up to %d", w.db.WALPath(), end, last.end())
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

// Close captures nothing more. The contexts of the calls in progress, and of all later ones, must have ended.
func (w *WAL) Close() {
	w.restarting.Lock()
	defer w.restarting.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pin != nil {
		_ = w.pin.Rollback() // it wrote nothing
	}
	_ = w.sql.Close()
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = w.db.Close(ended) // it always fails, as the context has ended its own last sync
	_ = w.index.Close()
}
