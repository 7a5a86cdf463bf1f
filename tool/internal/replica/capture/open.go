package capture

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"
	"modernc.org/sqlite"

	"github.com/litepace/litepace/internal/supervisor"
)

// Start says where capturing goes on from. With no local files and no From, the first capture is a snapshot.
type Start struct {
	// From is the transaction that the database is at, if there are no local files.
	From ltx.TXID
	// Unchanged, if it says so, vouches that the database file is as it was at the last transaction.
	// All that has happened since is then in the WAL.
	Unchanged func() bool
	// Whole has the next transaction hold every page.
	Whole bool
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

// Open opens a database, and puts it in WAL mode.
func Open(ctx context.Context, path string, files Files, start Start, log *slog.Logger) (_ *WAL, err error) {
	w := &WAL{path: path, files: files}
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	if err := errors.Join(w.setUpLitestream(log), w.connect(ctx)); err != nil {
		return nil, err
	}
	last, err := w.origin(start.From)
	if err == nil && start.Whole && last.path != "" {
		err = w.point(last, last.salts().other())
	}
	// Litestream would make this table with less patience for other writers.
	if err == nil {
		err = w.Write(ctx, makeLockTable)
	}
	// With a frame past the pin, the WAL cannot start over under the first capture.
	if err == nil {
		err = w.Write(ctx, addFrame)
	}
	if err != nil {
		return nil, err
	}
	if start.Unchanged != nil && start.Unchanged() { // only now, as a checkpoint could have come until then
		now, err := w.salts()
		if err == nil {
			err = w.point(last, now)
		}
		if err != nil {
			return nil, err
		}
	}
	return w, w.db.Open()
}

func (w *WAL) setUpLitestream(log *slog.Logger) (err error) {
	disarm()
	name := w.path
	if strings.ContainsAny(name, "?#%") { // Litestream puts it into a URI as it is
		if w.links, err = os.MkdirTemp("", "litepace"); err != nil {
			return err
		}
		name = filepath.Join(w.links, "db")
		if err := errors.Join(os.Symlink(w.path, name), os.Symlink(w.path+"-wal", name+"-wal")); err != nil {
			return err
		}
	}
	db := litestream.NewDB(name)
	db.SetMetaPath(string(w.files))
	db.Replica = litestream.NewReplicaWithClient(db, nowhere{})
	db.Replica.MonitorEnabled = false
	db.SetLogger(slog.New(chatter{log.Handler()}))
	db.MonitorInterval, db.CheckpointInterval, db.ShutdownSyncTimeout = 0, 0, 0
	db.MinCheckpointPageN, db.TruncatePageN = math.MaxInt32, -1
	w.db = db
	return nil
}

func (w *WAL) connect(ctx context.Context) (err error) {
	name := "file:" + (&url.URL{Path: w.path}).EscapedPath()
	if w.pins, err = sql.Open("sqlite", name+"?mode=ro&_pragma=busy_timeout(5000)"); err != nil {
		return err
	}
	w.sql, err = sql.Open("sqlite", name+"?mode=rw&"+url.Values{"_pragma": {
		"busy_timeout(5000)", "wal_autocheckpoint(0)", "synchronous(normal)", "checkpoint_fullfsync(on)",
		fmt.Sprintf("journal_size_limit(%d)", supervisor.KeepWALBytes),
	}}.Encode())
	if err != nil {
		return err
	}
	if _, err := w.sql.Exec("PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	if w.pin, err = w.newPin(); err != nil {
		return err
	}
	if err := w.pin.QueryRowContext(ctx, "PRAGMA page_size").Scan(&w.pageSize); err != nil {
		return err
	}
	w.index.File, err = os.OpenFile(w.path+"-shm", os.O_RDWR, 0)
	w.gate.index = w.index
	return err
}

// origin returns the last local file. If there is none, it makes one without pages, for Litestream to go on from.
func (w *WAL) origin(from ltx.TXID) (file, error) {
	if last, err := w.lastFile(); err != nil || last.path != "" || from == 0 {
		return last, err
	}
	info, err := os.Stat(w.path)
	if err != nil {
		return file{}, err
	}
	seed := file{path: w.files.Path(from), Header: ltx.Header{
		Version: ltx.Version, Flags: ltx.HeaderFlagNoChecksum, MinTXID: from, MaxTXID: from,
		PageSize: uint32(w.pageSize), Commit: uint32(info.Size() / int64(w.pageSize)), WALOffset: litestream.WALHeaderSize,
	}}
	return seed, w.replace(seed.path, func(encoder *ltx.Encoder) error { return encoder.EncodeHeader(seed.Header) })
}

// Close captures nothing more. The contexts of the calls in progress, and of all later ones, must have ended.
func (w *WAL) Close() {
	w.restarting.Lock()
	defer w.restarting.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed = true; w.sql != nil {
		_ = w.sql.Close()
	}
	if w.db != nil {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = w.db.Close(ended) // it always fails, as the context has ended its own last sync
	}
	// A read-only connection closes last, so the WAL stays: it is the evidence for the next start.
	if w.pin != nil {
		_ = w.pin.Rollback() // it wrote nothing
	}
	if w.pins != nil {
		_ = w.pins.Close()
	}
	_ = w.index.Close()
	_ = os.RemoveAll(w.links)
}

// nowhere is the replica that Litestream gets. It only looks whether that is ahead.
type nowhere struct{ litestream.ReplicaClient }

func (nowhere) Type() string           { return "none" }
func (nowhere) SetLogger(*slog.Logger) {}

func (nowhere) LTXFiles(context.Context, int, ltx.TXID, bool) (ltx.FileIterator, error) {
	return ltx.NewFileInfoSliceIterator(nil), nil
}

// chatter demotes Litestream's account of its routine to debug.
type chatter struct{ slog.Handler }

func (c chatter) Enabled(ctx context.Context, level slog.Level) bool {
	if level == slog.LevelInfo {
		level = slog.LevelDebug
	}
	return c.Handler.Enabled(ctx, level)
}

func (c chatter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return chatter{c.Handler.WithAttrs(attrs)}
}

func (c chatter) WithGroup(name string) slog.Handler { return chatter{c.Handler.WithGroup(name)} }
