package litepace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine/testengine"
)

type settings struct {
	JournalMode                                             string
	Timeout, Synchronous, ForeignKeys, TempStore, CacheSize int
}

const readSettings = `SELECT * FROM pragma_journal_mode, pragma_busy_timeout, pragma_synchronous,
	pragma_foreign_keys, pragma_temp_store, pragma_cache_size`

// onEveryConnection runs check on the writer, a reader, and two overflow connections.
func onEveryConnection(t *testing.T, db *DB, check func(litepace.Querier)) {
	t.Helper()
	must(t, db.Write(t.Context(), func(ctx context.Context, writer *Tx) error {
		return db.Read(ctx, func(ctx context.Context, outer *Tx) error {
			return db.Read(ctx, func(_ context.Context, inner *Tx) error {
				for _, q := range []litepace.Querier{writer, db, outer, inner} {
					check(q)
				}
				return nil
			})
		})
	}))
}

func TestEveryConnectionHasTheSettings(t *testing.T) {
	for _, c := range []struct {
		options litepace.Options
		want    settings
	}{
		{litepace.Options{}, settings{"wal", 5000, 1, 1, 1, 0}},
		{litepace.Options{Durability: litepace.Full, BusyTimeout: 7 * time.Second, CacheBytes: 3 << 20}, settings{"wal", 7000, 2, 1, 1, -3 << 10}},
	} {
		db := openAt(t, tempPath(t), c.options, "CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('quick fox')")
		onEveryConnection(t, db, func(q litepace.Querier) {
			got := get[settings](t, q, readSettings)
			if c.options.CacheBytes == 0 { // TestTheCachesOfADatabaseHaveOneBound looks at these
				got.CacheSize = 0
			}
			equal(t, got, c.want)
			equal(t, get[int](t, q, "PRAGMA fullfsync"), int(c.options.Durability))
			equal(t, get[int](t, q, "PRAGMA checkpoint_fullfsync"), 1)
			equal(t, get[string](t, q, "PRAGMA journal_mode"), "wal")
			equal(t, get[int](t, q, "SELECT count(*) FROM docs WHERE docs MATCH 'fox'"), 1)
		})
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	text := filepath.Join(dir, "notes.txt")
	content := strings.Repeat("not a database\n", 100)
	must(t, os.WriteFile(text, []byte(content), 0o600))
	good := filepath.Join(dir, "good.db")
	for _, c := range []struct {
		path    string
		options litepace.Options
		want    string
	}{
		{"", litepace.Options{}, "not a file name"},
		{text, litepace.Options{}, "not a database"},
		{text, litepace.Options{Mode: litepace.ReadOnly}, "not a database"},
		{dir, litepace.Options{}, "is a directory"},
		{filepath.Join(dir, "missing", "a.db"), litepace.Options{}, "no such file or directory"},
		{good, litepace.Options{Mode: litepace.ReadOnly}, "no such file or directory"},
		{good, litepace.Options{Mode: litepace.Memory}, "no such file or directory"},
		{"file:" + good, litepace.Options{}, "connection string"},
		{good + "?_journal_mode=WAL", litepace.Options{}, "connection string"},
		{good, litepace.Options{BusyTimeout: 5000}, "time.Duration"},
		{good, litepace.Options{Readers: -1}, "Readers"},
		{good, litepace.Options{CacheBytes: 1 << 40}, "CacheBytes"},
		{good, litepace.Options{Mode: 9}, "Mode"},
		{good, litepace.Options{Durability: 9}, "Durability"},
	} {
		mentions(t, errorOf(litepace.Open(t.Context(), c.path, c.options)), strings.Split(c.path, "?")[0], c.want)
	}
	after, err := os.ReadFile(text)
	must(t, err)
	equal(t, string(after), content)
	is(t, errorOf(os.Stat(good)), os.ErrNotExist)
}

func TestFileNamesAreNotURIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "50% of what? #1 é.db")
	must(t, openAt(t, path, litepace.Options{}, items).Close())
	left, err := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	must(t, err)
	equal(t, left, []string{path}) // and Close has folded the WAL in
}

func TestMemoryIsOneDatabaseForEachOpen(t *testing.T) {
	db, other := openAt(t, ":memory:", litepace.Options{}, items), openAt(t, ":memory:", litepace.Options{}, items)
	parallel(t, 8, func(i int) error {
		name := strings.Repeat("a", i+1)
		return errors.Join(inserts(db, name)(), errorOf(litepace.Get[int](t.Context(), db, "SELECT id FROM items WHERE name = ?", name)))
	})
	onEveryConnection(t, db, func(q litepace.Querier) { equal(t, get[int](t, q, "SELECT count(*) FROM items"), 8) })
	for _, err := range litepace.Each[int](t.Context(), db, "SELECT id FROM items") {
		must(t, err)
		exec(t, db, "INSERT INTO items DEFAULT VALUES") // an open read does not block it
	}
	exec(t, db, "VACUUM")
	equal(t, get[int](t, db, "SELECT count(*) FROM items"), 16)
	equal(t, names(t, other), "")
}

func TestCloseRacesWithCalls(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{}, items)
	ctx := t.Context()
	var acknowledged atomic.Int64
	calls := []func() error{
		func() error { return errorOf(litepace.Select[int](ctx, db, "SELECT id FROM items LIMIT 20")) },
		func() error {
			return db.Read(ctx, func(ctx context.Context, tx *Tx) error {
				return errorOf(litepace.Get[int](ctx, tx, "SELECT count(*) FROM items"))
			})
		},
		func() (err error) {
			for _, err = range litepace.Each[int](ctx, db, "SELECT id FROM items LIMIT 20") {
				continue
			}
			return err
		},
		execs(db, "INSERT INTO items DEFAULT VALUES"),
		writes(db, func(ctx context.Context, tx *Tx) error {
			return errorOf(tx.Exec(ctx, "INSERT INTO items DEFAULT VALUES"))
		}),
	}
	closed := start(func() error {
		for acknowledged.Load() < 100 {
			time.Sleep(time.Millisecond)
		}
		return db.Close()
	})
	parallel(t, 20, func(i int) error {
		for {
			if err := calls[i%len(calls)](); errors.Is(err, litepace.ErrClosed) {
				return nil
			} else if err != nil {
				return err
			}
			if i%len(calls) >= 3 {
				acknowledged.Add(1)
			}
		}
	})
	must(t, closed())
	equal(t, get[int64](t, openAt(t, path, litepace.Options{}, ""), "SELECT count(*) FROM items"), acknowledged.Load())
}

func TestCloseStopsCallsThatOutstayIt(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: 100 * time.Millisecond}, items)
	query := start(func() error {
		return errorOf(litepace.Get[int](t.Context(), db, runaway+"SELECT count(*) FROM forever"))
	})
	eventually(t, "the query runs", func() bool { return db.Stats().Reads > 0 })
	err := db.Write(t.Context(), func(ctx context.Context, writing *Tx) error {
		return db.Read(ctx, func(ctx context.Context, reading *Tx) error {
			must(t, db.Close())
			is(t, errorOf(litepace.Get[int](ctx, reading, "SELECT 1")), litepace.ErrClosed)
			return errorOf(writing.Exec(ctx, "INSERT INTO items DEFAULT VALUES"))
		})
	})
	is(t, err, litepace.ErrAborted)
	is(t, query(), litepace.ErrClosed)
}

func TestRunningOutOfMemoryLeavesUsableConnections(t *testing.T) {
	var connections atomic.Int64
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1, OnConnect: func(ctx context.Context, c *litepace.Conn) error {
		connections.Add(1)
		return c.Exec(ctx, "PRAGMA hard_heap_limit = 8000000; PRAGMA cache_size = -20000")
	}}, items+"; CREATE TABLE child(item REFERENCES items)")
	const hugeSort = "SELECT randomblob(100000) b FROM generate_series(1, 1000) ORDER BY b"
	want := get[settings](t, db, readSettings)

	mentions(t, errorOf(litepace.Select[[]byte](t.Context(), db, hugeSort)), "out of memory")
	errs := inOneGroup(t, db, inserts(db, "bystander"), execs(db, "INSERT INTO items(name) "+hugeSort))
	mentions(t, errs[1], "out of memory")
	is(t, errorOf(db.Exec(t.Context(), "INSERT INTO child VALUES (404)")), litepace.ErrForeignKey)
	if testengine.C { // which recovers in place
		must(t, errs[0])
		equal(t, names(t, db), "bystander")
		equal(t, connections.Load(), 2)
	} else {
		is(t, errs[0], litepace.ErrAborted)
		equal(t, names(t, db), "")
		equal(t, connections.Load(), 4)
	}
	onEveryConnection(t, db, func(q litepace.Querier) { equal(t, get[settings](t, q, readSettings), want) })
}

func TestVacuumLargerThanMemory(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{CacheBytes: 1 << 20, OnConnect: func(ctx context.Context, c *litepace.Conn) error {
		return c.Exec(ctx, "PRAGMA hard_heap_limit = 5000000")
	}}, "CREATE TABLE t(b); INSERT INTO t SELECT zeroblob(100000) FROM generate_series(1, 100)")
	exec(t, db, "DELETE FROM t WHERE rowid <= 10")
	errs := inOneGroup(t, db, execs(db, "INSERT INTO t VALUES (1)"), execs(db, "/* alone */ vacuum;"), execs(db, "INSERT INTO t VALUES (2)"))
	must(t, errors.Join(errs...))
	equal(t, get[int](t, db, "PRAGMA freelist_count"), 0)
	onEveryConnection(t, db, func(q litepace.Querier) {
		equal(t, get[int](t, q, "SELECT count(*) FROM t"), 92)
		equal(t, get[int](t, q, "PRAGMA temp_store"), 1)
	})
}

func TestASortLargerThanMemoryGoesToDisk(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{CacheBytes: 1 << 20, OnConnect: func(ctx context.Context, c *litepace.Conn) error {
		return c.Exec(ctx, "PRAGMA hard_heap_limit = 8000000")
	}}, items)
	onEveryConnection(t, db, func(q litepace.Querier) {
		lengths, err := litepace.Select[int](t.Context(), q, "SELECT length(b) FROM (SELECT randomblob(10000) b FROM generate_series(1, 2000) ORDER BY b LIMIT -1)")
		must(t, err)
		equal(t, len(lengths), 2000)
	})
}

func TestStats(t *testing.T) {
	db := open(t, items)
	before := db.Stats()
	must(t, errors.Join(inOneGroup(t, db, inserts(db, "a"), inserts(db, "b"), inserts(db, "c"))...))
	after := db.Stats()
	equal(t, [...]int64{after.Writes - before.Writes, after.Commits - before.Commits, int64(after.LargestGroup), after.WriteWaits}, [...]int64{3, 1, 3, 3})
	equal(t, [...]int64{after.StatementCacheHits - before.StatementCacheHits, after.StatementCacheMisses - before.StatementCacheMisses}, [...]int64{2, 1})
	if after.WriteWaitTime <= 0 || after.WALBytes <= before.WALBytes {
		t.Fatalf("%+v", after)
	}
}
