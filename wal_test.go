package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine/enginetest"
	"github.com/litepace/litepace/internal/engine/testengine"
)

const (
	walLimit = 64 << 20
	// Large pages fill the WAL with few statements, which the race detector makes slow.
	frameBytes = 64 << 10
)

func openWithLargePages(t *testing.T, options litepace.Options) (*DB, string) {
	path := tempPath(t)
	writeEmptyDatabase(t, path, frameBytes)
	options.BusyTimeout = patience
	return openAt(t, path, options, "CREATE TABLE t(n); INSERT INTO t VALUES (0)"), path
}

// churn commits small writes that add up to the given amount of WAL, and returns the largest that its file became.
func churn(t *testing.T, db *DB, bytes int) (peak int64) {
	for range bytes / frameBytes {
		exec(t, db, "UPDATE t SET n = n + 1")
		peak = max(peak, db.Stats().WALBytes)
	}
	return peak
}

func TestWALStaysSmallUnderOverlappingReads(t *testing.T) {
	for _, length := range []time.Duration{time.Millisecond, 150 * time.Millisecond} {
		t.Run(length.String(), func(t *testing.T) { churnUnderReads(t, length) })
	}
}

func churnUnderReads(t *testing.T, length time.Duration) {
	db, _ := openWithLargePages(t, litepace.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	var readers []func() error
	for range 4 {
		time.Sleep(length / 4)
		readers = append(readers, start(func() (err error) {
			for err == nil {
				err = db.Read(ctx, func(ctx context.Context, tx *Tx) error {
					time.Sleep(length)
					return errorOf(litepace.Get[int](ctx, db, "SELECT n FROM t"))
				})
			}
			return err
		}))
	}
	peak := churn(t, db, 2*walLimit)
	cancel()
	for _, wait := range readers {
		is(t, wait(), context.Canceled)
	}
	if peak >= walLimit || db.Stats().Checkpoints == 0 {
		t.Fatalf("the WAL reached %d MiB: %+v", peak>>20, db.Stats())
	}
}

func TestWALStaysSmallWithReadersInAnotherProcess(t *testing.T) {
	db, path := openWithLargePages(t, litepace.Options{})
	busy, idle := startChild(t, path), startChild(t, path)
	busy.do("open", "read-forever SELECT n FROM t")
	idle.do("open", "read SELECT n FROM t")
	if peak := churn(t, db, 2*walLimit); peak >= walLimit {
		t.Fatalf("the WAL reached %d MiB", peak>>20)
	}
	busy.do("still-reading")
}

func TestALongReadIsLoggedAndTheWALShrinksAfterIt(t *testing.T) {
	var log logBuffer
	db, _ := openWithLargePages(t, litepace.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	must(t, db.Read(t.Context(), func(_ context.Context, tx *Tx) error {
		if peak := churn(t, db, walLimit); peak < walLimit {
			t.Fatalf("the WAL restarted under an open read, at %d MiB", peak>>20)
		}
		eventually(t, "the log names the reader", func() bool { return strings.Contains(log.String(), t.Name()) })
		equal(t, get[int](t, tx, "SELECT n FROM t"), 0)
		return nil
	}))
	eventually(t, "the WAL shrinks", func() bool { return db.Stats().WALBytes == 0 })
	equal(t, get[int](t, db, "SELECT n FROM t"), walLimit/frameBytes)
}

// With a small cache the transaction spills, and then overwrites its own frames.
func TestALargeTransactionSurvivesRecoveryAndTheWALShrinksAfterIt(t *testing.T) {
	db, path := openWithLargePages(t, litepace.Options{CacheBytes: 1 << 20})
	const rewrite = "INSERT INTO t SELECT zeroblob(30000) FROM generate_series(1, ?); UPDATE t SET n = replace(hex(zeroblob(15000)), '0', 'x') WHERE rowid BETWEEN 2 AND 9"
	exec(t, db, rewrite, 100)
	recovered := openAt(t, copyFiles(t, path, "", "-wal"), litepace.Options{}, "")
	equal(t, get[[]any](t, recovered, "SELECT count(*), sum(n LIKE 'x%') FROM t"), []any{int64(101), int64(8)})

	exec(t, db, rewrite, 600)
	eventually(t, "the WAL shrinks", func() bool { return db.Stats().WALBytes == 0 })
	equal(t, get[string](t, db, "PRAGMA integrity_check"), "ok")
}

func TestTheWALShrinksAfterARollback(t *testing.T) {
	db, _ := openWithLargePages(t, litepace.Options{CacheBytes: 1 << 20})
	const grow = "INSERT INTO t SELECT zeroblob(60000) FROM generate_series(1, 400); SELECT json('bad')"
	for _, fail := range []func() error{execs(db, grow), func() error { return tryToMigrate(t, db, grow) }} {
		checkpoints := db.Stats().Checkpoints
		mentions(t, fail(), "malformed JSON")
		eventually(t, "the WAL shrinks", func() bool { return db.Stats().WALBytes == 0 && db.Stats().Checkpoints > checkpoints })
	}
}

func TestWALStaysSmallInsideMaintain(t *testing.T) {
	db, _ := openWithLargePages(t, litepace.Options{})
	const update = "UPDATE t SET n = n + 1"
	must(t, db.Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
		for range walLimit / frameBytes {
			must(t, errorOf(std.ExecContext(ctx, update)))
		}
		must(t, errorOf(std.ExecContext(ctx, strings.Repeat("BEGIN; "+update+"; COMMIT;", walLimit/frameBytes))))
		if size := db.Stats().WALBytes; size >= walLimit {
			t.Errorf("the WAL reached %d MiB", size>>20)
		}
		return nil
	}))
}

// The other writer is a plain connection, with SQLite's own checkpoints. It cannot be made to wait for ours.
func TestWALStartsOverWhenAnotherProgramWritesAndWeRead(t *testing.T) {
	db, path := openWithLargePages(t, litepace.Options{})
	other := enginetest.Open(t, testengine.Engine, enginetest.File(path))
	other.Run("PRAGMA synchronous = OFF")
	eventually(t, "the WAL starts over twice", func() bool {
		other.Run("UPDATE t SET n = n + 1")
		get[int](t, db, "SELECT n FROM t")
		return db.Stats().Checkpoints >= 2
	})
}

// pausing is a context that holds up the call which polls it.
type pausing struct {
	context.Context
	pause func()
}

func (p pausing) Err() error { p.pause(); return nil }

func TestTheLogNamesABackupThatHoldsTheWAL(t *testing.T) {
	var log logBuffer
	db, _ := openWithLargePages(t, litepace.Options{Logger: slog.New(slog.NewTextHandler(&log, nil)), CacheBytes: 1 << 20})
	exec(t, db, "CREATE TABLE filler AS SELECT zeroblob(1000) FROM generate_series(1, 8000)")
	target := tempPath(t)
	copying, finish := make(chan struct{}), make(chan struct{})
	ctx := pausing{t.Context(), func() {
		files, _ := os.ReadDir(filepath.Dir(target))
		for _, file := range files {
			if info, err := file.Info(); err == nil && info.Size() > 0 {
				select {
				case copying <- struct{}{}:
					<-finish
				case <-finish:
				}
			}
		}
	}}
	backup := start(func() error { defer close(copying); return db.Backup(ctx, target) })
	<-copying
	churn(t, db, walLimit/2)
	eventually(t, "something is logged", func() bool { return log.String() != "" })
	close(finish)
	must(t, backup())
	mentions(t, errors.New(log.String()), "reader=Backup")
}
