package counter_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/counter"
)

// fixture is a database that notes whether anybody has counted its rows the slow way.
type fixture struct {
	*litepace.DB
	t     *testing.T
	scans atomic.Int64
}

func open(t *testing.T, onConnect, schema string) *fixture {
	f := &fixture{t: t}
	db, err := litepace.Open(t.Context(), filepath.Join(t.TempDir(), "test.db"), litepace.Options{
		OnConnect: func(ctx context.Context, c *litepace.Conn) error { return c.Exec(ctx, onConnect) },
		Trace: func(_ context.Context, e litepace.TraceEvent) {
			if strings.HasPrefix(e.SQL, "SELECT count(*)") {
				f.scans.Add(1)
			}
		},
	})
	f.must(err)
	t.Cleanup(func() { f.must(db.Close()) })
	f.DB = db
	f.exec(schema)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) exec(query string) {
	f.t.Helper()
	_, err := f.Exec(f.t.Context(), query)
	f.must(err)
}

func (f *fixture) counters(table, column string) (*counter.Total, *counter.ByKey) {
	f.t.Helper()
	total, err := counter.New(f.t.Context(), f.DB, table)
	f.must(err)
	byKey, err := counter.NewByKey(f.t.Context(), f.DB, table, column)
	f.must(err)
	return total, byKey
}

// check compares the counters of table t and its column k with the truth.
func (f *fixture) check(total *counter.Total, byKey *counter.ByKey, after string, keys ...any) {
	f.t.Helper()
	ctx := f.t.Context()
	want, err := litepace.Get[int64](ctx, f.DB, "SELECT count(1) FROM t")
	f.must(err)
	if got, err := total.Count(ctx, f.DB); got != want || err != nil {
		f.t.Fatalf("after %s: the total is %d, %v; want %d", after, got, err, want)
	}
	for _, key := range keys {
		want, err := litepace.Get[int64](ctx, f.DB, "SELECT count(1) FROM t WHERE k IS ?", key)
		f.must(err)
		if got, err := byKey.Count(ctx, f.DB, key); got != want || err != nil {
			f.t.Fatalf("after %s: the count of %#v is %d, %v; want %d", after, key, got, err, want)
		}
	}
}

func (f *fixture) wantScans(want bool) {
	f.t.Helper()
	if got := f.scans.Swap(0) > 0; got != want {
		f.t.Fatalf("answered by COUNT(*): %v, want %v", got, want)
	}
}

func TestCountsAreExactAfterAnyWrite(t *testing.T) {
	schemas := []string{
		"CREATE TABLE t(id INTEGER PRIMARY KEY, u UNIQUE, k INTEGER)",
		"CREATE TABLE t(id INT, u TEXT, k ANY, UNIQUE(id) ON CONFLICT REPLACE, UNIQUE(u, k)) STRICT",
		"CREATE TABLE t(id, u TEXT NOT NULL DEFAULT 'a', k TEXT COLLATE NOCASE, PRIMARY KEY(u COLLATE NOCASE, id), UNIQUE(k, id)) WITHOUT ROWID",
		`CREATE TABLE t(id INTEGER PRIMARY KEY, u TEXT, k VARCHAR(9), _rowid_, desc_);
		 CREATE UNIQUE INDEX "odd (,name" ON t(lower("u") /* ), */ DESC, id % 2) WHERE t.k IS NOT ',)' -- end`,
		`CREATE TABLE t(id INTEGER PRIMARY KEY, u UNIQUE, k, touched);
		 CREATE TRIGGER touch AFTER INSERT ON t BEGIN UPDATE t SET touched = 1 WHERE id = NEW.id; END`,
		"CREATE TABLE t(id INTEGER PRIMARY KEY, u UNIQUE, k REFERENCES t ON DELETE CASCADE)",
	}
	statements := []string{
		"INSERT INTO t(id, u, k) VALUES (?, ?, ?)",
		"INSERT OR REPLACE INTO t(id, u, k) VALUES (?, ?, ?)",
		"REPLACE INTO t(id, u, k) VALUES (?1, ?2, ?3), (?3, ?2, ?1), (?1, ?3, ?3)",
		"INSERT OR IGNORE INTO t(id, u, k) VALUES (?, ?, ?)",
		"INSERT INTO t(id, u, k) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET k = excluded.k",
		"UPDATE OR REPLACE t SET u = ?2, k = ?3 WHERE id = ?1",
		"UPDATE OR REPLACE t SET id = ?1 WHERE u = ?2 OR k = ?3",
		"UPDATE OR IGNORE t SET id = ?1, u = ?2 WHERE k = ?3",
		"DELETE FROM t WHERE id = ? AND (u = ? OR k = ?)",
	}
	values := []any{nil, 1, 2, -1, "2", "a", "A"}
	for seed, schema := range schemas {
		for _, recursive := range []string{"OFF", "ON"} {
			t.Run(fmt.Sprint(seed, " recursive triggers ", recursive), func(t *testing.T) {
				f := open(t, "PRAGMA recursive_triggers = "+recursive, schema)
				total, byKey := f.counters("t", "k")
				// A trigger that is newer than the counter's runs before them.
				f.exec("CREATE TRIGGER newer AFTER INSERT ON t BEGIN UPDATE t SET k = k WHERE id = NEW.id; END")
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				pick := func(from []any) any { return from[random.IntN(len(from))] }
				for range 200 {
					query, args := statements[random.IntN(len(statements))], []any{pick(values[:4]), pick(values), pick(values)}
					_, err := f.Exec(t.Context(), query, args...)
					if err != nil && !errors.Is(err, litepace.ErrConstraint) && !strings.Contains(err.Error(), "datatype mismatch") {
						t.Fatal(err)
					}
					f.check(total, byKey, fmt.Sprintf("%s %#v", query, args), args[2], pick(values))
				}
				f.exec("DELETE FROM t")
				f.check(total, byKey, "emptying", values...)
				f.wantScans(false)
			})
		}
	}
}

func TestCountersAreAddedToAFullTableInUse(t *testing.T) {
	f := open(t, "", "CREATE TABLE t(id INTEGER PRIMARY KEY, k); INSERT INTO t(k) SELECT value % 2500 FROM generate_series(1, 5000)")
	var done atomic.Bool
	var writers, makers sync.WaitGroup
	writers.Go(func() {
		for i := 0; !done.Load(); i++ {
			if _, err := f.Exec(t.Context(), "INSERT INTO t(k) VALUES (?); DELETE FROM t WHERE id = ?", i%3, 2*i); err != nil {
				t.Error(err)
			}
		}
	})
	for range 3 {
		makers.Go(func() {
			if _, err := counter.NewByKey(t.Context(), f.DB, "T", "K"); err != nil {
				t.Error(err)
			}
		})
	}
	makers.Wait()
	total, byKey := f.counters("t", "k")
	done.Store(true)
	writers.Wait()
	f.check(total, byKey, "filling", 0, 1, 2, 4, 1200, 2499, 9999)
	f.wantScans(false)

	commits := f.Stats().Commits
	if f.counters("t", "k"); f.Stats().Commits != commits {
		t.Fatal("making a counter that is in place wrote to the database")
	}
}

func TestCountsStayExactWhenTheSchemaChanges(t *testing.T) {
	f := open(t, "", "CREATE TABLE t(u, k); INSERT INTO t VALUES (1, 1), (2, 1)")
	total, byKey := f.counters("t", "k")
	for _, migration := range []string{
		"CREATE UNIQUE INDEX by_u ON t(u)",
		"CREATE TABLE rebuilt(u, k, more); INSERT INTO rebuilt(u, k) SELECT * FROM t; DROP TABLE t; ALTER TABLE rebuilt RENAME TO t",
	} {
		f.check(total, byKey, "making it", 1, 2)
		f.wantScans(false)
		f.must(f.Maintain(t.Context(), func(_ context.Context, std *sql.DB) error {
			_, err := std.Exec(migration)
			return err
		}))
		f.exec("REPLACE INTO t(u, k) VALUES (1, 2)")
		f.check(total, byKey, migration, 1, 2)
		f.wantScans(true)
		f.counters("t", "k")
	}
	f.must(errors.Join(total.Drop(t.Context(), f.DB), byKey.Drop(t.Context(), f.DB)))
	f.check(total, byKey, "dropping it", 1, 2)
	if objects, err := litepace.Get[int](t.Context(), f.DB, "SELECT count(1) FROM sqlite_schema"); objects != 1 {
		t.Fatal(objects, "objects are left", err)
	}
}

func TestATransactionCountsItsOwnChanges(t *testing.T) {
	f := open(t, "", "CREATE TABLE t(k)")
	total, byKey := f.counters("t", "k")
	err := f.Write(t.Context(), func(ctx context.Context, tx *litepace.Tx) error {
		result, err := tx.Exec(ctx, "INSERT INTO t(rowid, k) VALUES (41, 1), (42, 1)")
		f.must(err)
		n, err := total.Count(ctx, tx)
		f.must(err)
		return fmt.Errorf("%v %d", result, n)
	})
	if err.Error() != "{2 42} 2" {
		t.Fatal(err)
	}
	f.check(total, byKey, "a rollback", 1)
}

func TestNamesAreNames(t *testing.T) {
	f := open(t, "", `CREATE TABLE "or""der; %s, ?"("group by %d" UNIQUE, key, n, cause); CREATE VIEW v AS SELECT 1`)
	total, byKey := f.counters(`or"der; %s, ?`, "group by %d")
	f.exec(`REPLACE INTO "or""der; %s, ?"("group by %d") VALUES ('a'), ('a'), ('b')`)
	all, allErr := total.Count(t.Context(), f.DB)
	some, someErr := byKey.Count(t.Context(), f.DB, "a")
	if all != 2 || some != 1 {
		t.Fatal(all, allErr, some, someErr)
	}
	f.wantScans(false)
	for table, want := range map[string]string{"missing": "no such table", "v": "view", `or"der; %s, ?`: "no such column: k"} {
		if _, err := counter.NewByKey(t.Context(), f.DB, table, "k"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFormat1StaysInUse(t *testing.T) {
	dump, err := os.ReadFile("testdata/format1.sql")
	if err != nil {
		t.Fatal(err)
	}
	f := open(t, "", string(dump))
	total, byKey := f.counters("t", "k")
	f.exec("REPLACE INTO t VALUES (1, 'c', 'new')")
	f.check(total, byKey, "opening the fixture", "new", "paid")
	f.wantScans(false)

	f.exec(`UPDATE "litepace_count(t)state" SET format = 99`)
	if _, err := counter.New(t.Context(), f.DB, "t"); err == nil || !strings.Contains(err.Error(), "format 99") {
		t.Fatal(err)
	}
}

func TestCountTakesAStructThatEmbedsItsQuerier(t *testing.T) {
	f := open(t, "", "CREATE TABLE t(k); INSERT INTO t VALUES (1)")
	total, _ := f.counters("t", "k")
	f.must(f.Write(t.Context(), func(ctx context.Context, tx *litepace.Tx) error {
		for i, q := range []litepace.Querier{struct{ *litepace.Tx }{tx}, struct{ litepace.Querier }{f.DB}, struct{ *litepace.DB }{f.DB}} {
			if n, err := total.Count(ctx, q); n != 1 || err != nil {
				t.Errorf("querier %d: %d, %v", i, n, err)
			}
		}
		return nil
	}))
}
