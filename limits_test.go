package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine/testengine"
)

func withSetUp(options litepace.Options, script string) litepace.Options {
	options.OnConnect = func(ctx context.Context, c *litepace.Conn) error { return c.Exec(ctx, script) }
	return options
}

func TestDeepStatementsRunUpToSQLitesOwnLimits(t *testing.T) {
	deep := map[string]func(n int) string{
		"terms in compound SELECT": func(n int) string { return "SELECT 1" + strings.Repeat(" UNION ALL SELECT 1", n/2) },
		"maximum depth":            func(n int) string { return "SELECT 1" + strings.Repeat(" || ''", n) },
		"":                         func(n int) string { return "SELECT " + strings.Repeat("abs(", n/2) + "1" + strings.Repeat(")", n/2) },
	}
	db := open(t, items+"; CREATE TABLE t(n)")
	for limit, query := range deep {
		equal(t, get[int](t, db, query(990)), 1)
		mentions(t, errorOf(litepace.Get[int](t.Context(), db, query(100000))), limit)
		errs := inOneGroup(t, db, inserts(db, limit), execs(db, "INSERT INTO t "+query(990)), execs(db, "INSERT INTO t "+query(100000)))
		must(t, errors.Join(errs[0], errs[1]))
		mentions(t, errs[2], limit)
	}
}

func TestABrokenConnectionLetsGoOfTheFileAtOnce(t *testing.T) {
	if testengine.C {
		t.Skip("no failure breaks a connection of the C engine")
	}
	const query = "SELECT hex(zeroblob(100000000))"
	path := tempPath(t)
	db := openAt(t, path, withSetUp(litepace.Options{}, "PRAGMA hard_heap_limit = 8000000"), items)
	other := openAt(t, path, litepace.Options{}, "")
	err := db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		exec(t, tx, "INSERT INTO items(name) VALUES ('lost')")
		err := errorOf(tx.Exec(ctx, query))
		must(t, inserts(other, "kept")())
		return err
	})
	mentions(t, err, "out of memory")
	equal(t, names(t, db), "kept")
	must(t, errors.Join(other.Close(), db.Close()))
	is(t, errorOf(os.Stat(path+"-wal")), os.ErrNotExist)
}

func TestTemporaryDataSpillsWhereverItCan(t *testing.T) {
	const rows = "CREATE TABLE t(k UNIQUE, pad); INSERT INTO t SELECT value, randomblob(4000) FROM generate_series(1, 4000)"
	for name, test := range map[string]struct{ path, tempDir string }{
		"to the temporary directory":   {tempPath(t), t.TempDir()},
		"beside the database":          {tempPath(t), filepath.Join(t.TempDir(), "missing")},
		"from a database in memory":    {":memory:", t.TempDir()},
		"nowhere, and stays in memory": {":memory:", filepath.Join(t.TempDir(), "missing")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("SQLITE_TMPDIR", "")
			t.Setenv("TMPDIR", test.tempDir)
			db := openAt(t, test.path, withSetUp(litepace.Options{CacheBytes: 1 << 20, BusyTimeout: time.Hour}, "PRAGMA hard_heap_limit = 8000000"), rows)
			errs := inOneGroup(t, db, execs(db, "UPDATE t SET k = -k"), execs(db, "UPDATE t SET pad = randomblob(4000)"),
				execs(db, "UPDATE t SET k = iif(rowid = 600, 1, -k), pad = zeroblob(4000) WHERE rowid <= 600"))
			must(t, errors.Join(errs[0], errs[1]))
			is(t, errs[2], litepace.ErrUnique)
			equal(t, get[int](t, db, "SELECT count(*) FROM (SELECT DISTINCT pad FROM t WHERE k < 0 ORDER BY pad DESC LIMIT -1)"), 4000)
			equal(t, get[string](t, db, "PRAGMA integrity_check"), "ok")
			left, _ := os.ReadDir(test.tempDir)
			equal(t, len(left), 0)
		})
	}
}

func TestOnlyAConnectionThatHasGrownIsReplaced(t *testing.T) {
	synctest.Test(t, replaceGrownConnections) // where none goes idle, however slow the machine
}

func replaceGrownConnections(t *testing.T) {
	var connections atomic.Int64
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1, OnConnect: func(context.Context, *litepace.Conn) error {
		connections.Add(1)
		return nil
	}}, "CREATE TABLE t(b); INSERT INTO t SELECT zeroblob(3000) FROM generate_series(1, 12000)")
	use := func(bytes int) {
		for range 3 { // enough to fill the caches and to map the file
			get[int](t, db, "SELECT count(b) FROM t")
		}
		equal(t, len(get[[]byte](t, db, "SELECT CAST(zeroblob(?) || '' AS BLOB)", bytes)), bytes)
		exec(t, db, "SELECT zeroblob(?) || ''", bytes)
	}
	use(1 << 20)
	equal(t, connections.Load(), 2)
	use(50 << 20)
	use(1 << 20)
	equal(t, connections.Load(), map[bool]int64{false: 4, true: 2}[testengine.C]) // C can free part of its heap
}

func TestTheCachesOfADatabaseHaveOneBound(t *testing.T) {
	for _, cores := range []int{1, 64, 512} {
		before := runtime.GOMAXPROCS(cores)
		db := open(t, items)
		runtime.GOMAXPROCS(before)
		const reads = 100
		totalKiB := 0
		var nest func(ctx context.Context, tx *Tx) error
		nest = func(ctx context.Context, tx *Tx) error {
			if totalKiB -= get[int](t, tx, "PRAGMA cache_size"); db.Stats().OpenReads == reads {
				return nil
			}
			return db.Read(ctx, nest)
		}
		must(t, db.Write(t.Context(), nest))
		if totalKiB < 100<<10 || totalKiB > 160<<10+reads*256 {
			t.Errorf("%d KiB on %d cores", totalKiB, cores)
		}
	}
}

func TestLookupsGoOnBesideSlowQueriesAndIdleReads(t *testing.T) {
	const idle, slow = 40, 4
	var waiting sync.WaitGroup
	done := make(chan struct{})
	wait := func() {
		waiting.Done()
		<-done
	}
	db := openAt(t, tempPath(t), withCall(litepace.Options{Readers: 2, BusyTimeout: patience}, wait), items)
	var calls []func() error
	for i := range idle + slow {
		waiting.Add(1)
		calls = append(calls, start(func() error {
			if i >= idle {
				return errorOf(litepace.Get[int](t.Context(), db, "SELECT call()"))
			}
			return db.Read(t.Context(), func(context.Context, *Tx) error { wait(); return nil })
		}))
		waiting.Wait()
	}
	equal(t, get[int](t, db, "SELECT 1"), 1)
	close(done)
	for _, result := range calls {
		must(t, result())
	}
	equal(t, db.Stats().OpenReads, 0)
}

func TestAWriteThatIsAloneSharesNoCommitAndMayBeSlow(t *testing.T) {
	db := open(t, items)
	alone := litepace.Alone(t.Context())
	const insert = "INSERT INTO items(name) VALUES (NULL) RETURNING id"
	for _, call := range []func() error{
		func() error { return errorOf(db.Exec(alone, insert)) },
		func() error { return errorOf(litepace.Get[int](alone, db, insert)) },
		func() error { return errorOf(litepace.InsertMany(alone, db, "items", []struct{ Name *string }{{}})) },
		func() error { return db.Write(alone, func(context.Context, *Tx) error { return nil }) },
		func() error { return errorOf(db.SQL().ExecContext(alone, insert)) },
		func() error { return db.SQL().QueryRowContext(alone, insert).Scan(new(int)) },
		func() error {
			tx, err := db.SQL().BeginTx(alone, nil)
			if err != nil {
				return err
			}
			return tx.Commit()
		},
	} {
		commits := db.Stats().Commits
		must(t, errors.Join(inOneGroup(t, db, execs(db, insert), call, execs(db, insert), execs(db, insert))...))
		equal(t, db.Stats().Commits, commits+3)
	}
}

func TestAQueryThatWritesDoesNotHideItsCommitBehindItsContext(t *testing.T) {
	db := open(t, items)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	errs := inOneGroup(t, db,
		func() error {
			return db.SQL().QueryRowContext(ctx, "INSERT INTO items(name) VALUES ('a') RETURNING id").Scan(new(int))
		},
		writes(db, func(context.Context, *Tx) error { cancel(); return nil }))
	is(t, errs[0], litepace.ErrCommitUnknown)
	equal(t, errors.Is(errs[0], context.Canceled), false)
	equal(t, names(t, db), "a")
}

func TestCloseWaitsForBackup(t *testing.T) {
	path, copyPath := tempPath(t), tempPath(t)
	db := openAt(t, path, litepace.Options{BusyTimeout: patience}, "CREATE TABLE t(b); INSERT INTO t SELECT zeroblob(3000) FROM generate_series(1, 5000)")
	backup := start(func() error { return db.Backup(t.Context(), copyPath) })
	eventually(t, "the backup has begun", func() bool { return len(errorFree(filepath.Glob(copyPath+"*"))) > 0 })
	must(t, db.Close())
	must(t, errorOf(os.Stat(copyPath)))
	is(t, errorOf(os.Stat(path+"-wal")), os.ErrNotExist)
	must(t, backup())
}

func errorFree[T any](v T, _ error) T { return v }

func TestCloseStopsAMaintainThatOverstays(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{BusyTimeout: 50 * time.Millisecond}, items)
	err := db.Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
		must(t, errorOf(std.ExecContext(ctx, "INSERT INTO items(name) VALUES ('kept'); BEGIN; INSERT INTO items(name) VALUES ('lost')")))
		must(t, start(db.Close)())
		is(t, ctx.Err(), context.Canceled)
		is(t, errorOf(os.Stat(path+"-wal")), os.ErrNotExist)
		return nil
	})
	is(t, err, litepace.ErrAborted)
	equal(t, names(t, openAt(t, path, litepace.Options{}, "")), "kept")
}

func TestAFailedOpenLeavesNoConnection(t *testing.T) {
	for failAt := range 2 {
		for _, fail := range []func(cancel func()){func(cancel func()) { cancel() }, func(func()) { panic(errPlanted) }} {
			path, connections := tempPath(t), 0
			must(t, openAt(t, path, litepace.Options{}, items).Close())
			ctx, cancel := context.WithCancel(t.Context())
			func() {
				defer func() { _ = recover() }()
				_, err := litepace.Open(ctx, path, litepace.Options{OnConnect: func(context.Context, *litepace.Conn) error {
					if connections++; connections > failAt {
						fail(cancel)
					}
					return nil
				}})
				equal(t, err != nil, true)
			}()
			cancel()
			// Only the last connection removes the WAL.
			must(t, openAt(t, path, litepace.Options{}, "").Close())
			is(t, errorOf(os.Stat(path+"-wal")), os.ErrNotExist)
		}
	}
}
