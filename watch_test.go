package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/stdlib"
)

// live is a loop over Watch that goes on only when the test asks for rows.
type live struct {
	t    testing.TB
	next func() ([]string, error, bool)
}

func watch(t testing.TB, db *DB, query string, args ...any) live {
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	next, stop := iter.Pull2(litepace.Watch[string](ctx, db, query, args...))
	t.Cleanup(func() { cancel(); stop() })
	return live{t, next}
}

// yields expects the next rows, joined by spaces.
func (l live) yields(want string) live {
	l.t.Helper()
	rows, err, _ := l.next()
	must(l.t, err)
	equal(l.t, strings.Join(rows, " "), want)
	return l
}

func (l live) fails() error {
	l.t.Helper()
	_, err, _ := l.next()
	_, _, more := l.next()
	equal(l.t, more, false)
	return err
}

// follow runs a loop that is never slow, and returns a function that gives all of its yields so far.
// It is for a testing/synctest bubble.
func follow(t *testing.T, db *DB, query string, args ...any) (yields func() string) {
	var all []string
	var mu sync.Mutex
	go func() {
		for rows, err := range litepace.Watch[string](t.Context(), db, query, args...) {
			if err != nil {
				rows = []string{err.Error()}
			}
			mu.Lock()
			all = append(all, fmt.Sprint(rows))
			mu.Unlock()
		}
	}()
	settle()
	return func() string {
		settle()
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(all, "")
	}
}

// settle lets a bubble's live queries do all that they are going to.
func settle() {
	time.Sleep(100 * time.Millisecond)
	synctest.Wait()
}

// countRuns returns options with which runs counts those of live queries.
func countRuns(runs *atomic.Int64) litepace.Options {
	return litepace.Options{Trace: func(_ context.Context, e litepace.TraceEvent) {
		if e.Call == "Watch" {
			runs.Add(1)
		}
	}}
}

const itemNames = "SELECT name FROM items ORDER BY name"

func TestWatchSeesEveryKindOfChange(t *testing.T) {
	const schema = `
		CREATE TABLE parent(id INTEGER PRIMARY KEY AUTOINCREMENT, v TEXT UNIQUE);
		CREATE TABLE Child(id REFERENCES parent ON DELETE CASCADE ON UPDATE SET NULL, w);
		CREATE TABLE grandchild(w); CREATE TABLE keyed(k PRIMARY KEY, v) WITHOUT ROWID;
		CREATE TRIGGER gone AFTER DELETE ON child BEGIN INSERT INTO grandchild VALUES (old.w); END;
		CREATE VIEW inner AS SELECT v FROM parent; CREATE VIEW outside AS SELECT * FROM "inner";
		CREATE TRIGGER instead INSTEAD OF INSERT ON outside BEGIN INSERT INTO keyed VALUES (new.v, new.v); END;
		CREATE VIRTUAL TABLE docs USING fts5(body); CREATE VIRTUAL TABLE words USING fts5vocab(docs, row);
		CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
		INSERT INTO parent VALUES (1, 'a'); INSERT INTO child VALUES (1, 'c'); INSERT INTO keyed VALUES (1, 'k')`
	for _, c := range []struct{ name, query, before, change, after string }{
		{"views", "SELECT * FROM outside", "a", "UPDATE parent SET v = 'b'", "b"},
		{"a view's trigger", "SELECT v FROM keyed", "k", "INSERT INTO outside VALUES ('x')", "k x"},
		{"a cascade", "SELECT w FROM CHILD", "c", "DELETE FROM parent WHERE id = 1", ""},
		{"a cascade's trigger", "SELECT w FROM grandchild", "", "DELETE FROM parent", "c"},
		{"a cascade of REPLACE", "SELECT w FROM child", "c", "REPLACE INTO parent VALUES (2, 'a')", ""},
		{"SET NULL", "SELECT w FROM child WHERE id IS NULL", "", "UPDATE parent SET id = 5", "c"},
		{"an upsert", "SELECT v FROM keyed", "k", "INSERT INTO keyed VALUES (1, 0) ON CONFLICT DO UPDATE SET v = 'u'", "u"},
		{"no WHERE", "SELECT count(*) || '' FROM keyed", "1", "DELETE FROM keyed", "0"},
		{"an index alone", "SELECT v FROM parent WHERE v > ''", "a", "INSERT INTO parent(v) VALUES ('b')", "a b"},
		{"USING", "SELECT v FROM parent JOIN child USING (id)", "a", "DELETE FROM child", ""},
		{"a subquery", "SELECT 'yes' WHERE EXISTS (SELECT 1 FROM grandchild)", "", "INSERT INTO grandchild SELECT w FROM child", "yes"},
		{"a script", "SELECT v FROM keyed", "k", "DELETE FROM grandchild; UPDATE keyed SET v = 's'", "s"},
		{"FTS5", "SELECT body FROM docs('tea')", "", "INSERT INTO docs VALUES ('tea')", "tea"},
		{"its vocabulary", "SELECT term FROM words", "", "INSERT INTO docs VALUES ('tea')", "tea"},
		{"its inner table", "SELECT c0 FROM docs_content", "", "INSERT INTO docs VALUES ('tea')", "tea"},
		{"R-Tree", "SELECT id || '' FROM boxes", "", "INSERT INTO boxes VALUES (7, 0, 1)", "7"},
		{"sqlite_sequence", "SELECT seq || '' FROM sqlite_sequence", "1", "INSERT INTO parent(v) VALUES ('b')", "2"},
		{"the schema", "SELECT name FROM sqlite_schema WHERE name = 'new'", "", "CREATE TABLE new(a)", "new"},
		{"a pragma", "SELECT user_version || '' FROM pragma_user_version", "0", "PRAGMA user_version = 3", "3"},
	} {
		for _, path := range []string{tempPath(t), ":memory:"} {
			t.Run(c.name, func(t *testing.T) {
				db, err := litepace.Open(t.Context(), path, litepace.Options{})
				must(t, err)
				defer db.Close()
				exec(t, db, schema)
				w := watch(t, db, c.query).yields(c.before)
				exec(t, db, c.change)
				w.yields(c.after)
			})
		}
	}
}

func TestWatchSeesEveryWayToWrite(t *testing.T) {
	for _, path := range []string{tempPath(t), ":memory:"} {
		db, ctx := openAt(t, path, litepace.Options{}, items), t.Context()
		w := watch(t, db, itemNames).yields("")
		must(t, db.Write(ctx, func(ctx context.Context, tx *Tx) error {
			return errorOf(tx.Exec(ctx, "INSERT INTO items(name) VALUES ('a')"))
		}))
		w.yields("a")
		get[int](t, db, "UPDATE items SET name = 'b' RETURNING id")
		w.yields("b")
		must(t, errorOf(litepace.InsertMany(ctx, db, "items", []struct{ Name string }{{"c"}})))
		w.yields("b c")
		must(t, errorOf(db.SQL().ExecContext(ctx, "DELETE FROM items WHERE name IN (?)", "b")))
		w.yields("c")
		must(t, db.Maintain(ctx, func(ctx context.Context, std *sql.DB) error {
			_, err := std.ExecContext(ctx, "UPDATE items SET name = 'd'")
			w.yields("d")
			return err
		}))
	}
}

func TestWatchSeesTheWritesOfPackageStdlib(t *testing.T) {
	for _, path := range []string{tempPath(t), ":memory:"} {
		synctest.Test(t, func(t *testing.T) {
			std, err := sql.Open("litepace", path)
			must(t, err)
			defer std.Close()
			std.SetMaxOpenConns(1)
			run := func(query string) { must(t, errorOf(std.ExecContext(t.Context(), query))) }
			run(items)
			db, err := stdlib.DB(std)
			must(t, err)
			w := watch(t, db, itemNames).yields("")
			began := time.Now()
			run("INSERT INTO items VALUES (1, 'a')")
			w.yields("a")
			tx, err := std.BeginTx(t.Context(), nil)
			must(t, err)
			must(t, errors.Join(errorOf(tx.Exec("UPDATE items SET name = 'b'")), tx.Commit()))
			w.yields("b")
			run("BEGIN; UPDATE items SET name = 'never'")
			run("ROLLBACK; SAVEPOINT s; UPDATE items SET name = 'c'")
			run("RELEASE s; BEGIN")
			w.yields("c")
			run("COMMIT")
			for i := range 100 { // after a while, these go to the shared writer
				run(fmt.Sprint("UPDATE items SET name = ", i))
				w.yields(fmt.Sprint(i))
			}
			if runtime.GOOS != "windows" {
				equal(t, time.Since(began), 0) // no poll has found them
			}
		})
	}
}

func TestWatchFollowsAViewToItsNewTable(t *testing.T) {
	db := open(t, "CREATE TABLE a(v); CREATE TABLE b(v); INSERT INTO b VALUES ('1'); CREATE VIEW shown AS SELECT v FROM a")
	w := watch(t, db, "SELECT v FROM shown").yields("")
	exec(t, db, "DROP VIEW shown; CREATE VIEW shown AS SELECT v FROM b")
	w.yields("1")
	exec(t, db, "UPDATE b SET v = '2'")
	w.yields("2")
	exec(t, db, "DROP TABLE b")
	mentions(t, w.fails(), "no such table")
}

func TestWatchSeesOtherProcesses(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{BusyTimeout: patience}, items+"; CREATE TABLE noise(n)")
	attach := "ATTACH '" + path + "' AS other"
	watchers := []live{
		watch(t, db, itemNames),
		watch(t, openAt(t, path, litepace.Options{Mode: litepace.ReadOnly}, ""), itemNames),
		watch(t, openAt(t, tempPath(t), withSetUp(litepace.Options{}, attach), ""), itemNames),
	}
	other := startChild(t, path)
	other.do("open", "exec INSERT INTO items VALUES (1, '0')")

	// Our own commits, which name their tables, must not hide the others among them.
	var stop atomic.Bool
	noise := start(func() (err error) {
		for ; err == nil && !stop.Load(); time.Sleep(200 * time.Microsecond) {
			err = execs(db, "REPLACE INTO noise(rowid, n) VALUES (1, random())")()
		}
		return err
	})
	for i := range 20 {
		for _, w := range watchers {
			w.yields(fmt.Sprint(i))
		}
		other.do("exec UPDATE items SET name = name + 1")
	}
	stop.Store(true)
	must(t, noise())
}

func TestANewWatcherSeesAnotherProcessAtOnce(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{}, items+"; INSERT INTO items VALUES (1, '0')")
	watch(t, db, itemNames).yields("0")
	other := startChild(t, path)
	other.do("open")
	for i := range 20 {
		other.do("exec UPDATE items SET name = name + 1")
		watch(t, db, itemNames).yields(fmt.Sprint(i + 1))
	}
}

func TestWatchYieldsOnlyCommittedChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, items)
		yields := follow(t, db, itemNames)
		is(t, db.Write(t.Context(), func(_ context.Context, tx *Tx) error {
			exec(t, tx, "INSERT INTO items(name) VALUES ('never')")
			equal(t, follow(t, db, itemNames)(), "[]")
			return errPlanted
		}), errPlanted)
		must(t, inserts(db, "a")())
		equal(t, yields(), "[][a]")
		exec(t, db, "UPDATE items SET id = 7")
		equal(t, yields(), "[][a]")
	})
}

func TestAWatcherThatStartsDuringATransactionSeesItsCommit(t *testing.T) {
	for _, path := range []string{tempPath(t), ":memory:"} {
		db := openAt(t, path, litepace.Options{}, items)
		var w live
		must(t, db.Write(t.Context(), func(_ context.Context, tx *Tx) error {
			exec(t, tx, "INSERT INTO items(name) VALUES ('a')")
			w = watch(t, db, itemNames).yields("")
			return nil
		}))
		w.yields("a")
	}
}

func TestASlowLoopSkipsStatesAndRepeatsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, items)
		quick, slow := follow(t, db, itemNames), watch(t, db, itemNames).yields("")
		for _, change := range []string{"INSERT INTO items VALUES (1, 'a')", "DELETE FROM items"} {
			exec(t, db, change)
			settle()
		}
		time.AfterFunc(time.Second, func() { _ = inserts(db, "b")() })
		slow.yields("b")
		for _, name := range []string{"c", "d"} {
			must(t, inserts(db, name)())
			settle()
		}
		slow.yields("b c d")
		equal(t, quick(), "[][a][][b][b c][b c d]")
	})
}

func TestOnlyQueriesThatMayHaveChangedRunAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		db := openAt(t, tempPath(t), countRuns(&runs), items+"; CREATE TABLE other(n)")
		var all []func() string
		for i := range 12 {
			all = append(all, follow(t, db, "SELECT name FROM items WHERE name IN (?) AND id IN (SELECT value FROM json_each(?))", litepace.List([]string{"a", fmt.Sprint(i % 3)}), "[1]"))
		}
		watch(t, db, itemNames).yields("") // and asks for no more
		runs.Store(0)
		reads := db.Stats().Reads
		time.Sleep(3 * time.Second)
		if db.Stats().OpenReads != 0 || db.Stats().Reads != reads {
			t.Fatalf("idle watchers read: %+v", db.Stats())
		}
		exec(t, db, "INSERT INTO other VALUES (1)")
		exec(t, db, "DELETE FROM items WHERE id = 99")
		equal(t, get[[]any](t, db, "PRAGMA wal_checkpoint(TRUNCATE)")[0], any(int64(0)))
		settle()
		if runtime.GOOS == "windows" { // where every commit also counts as another process's
			return
		}
		equal(t, runs.Load(), 0)
		must(t, inserts(db, "a")())
		for _, yields := range all {
			equal(t, yields(), "[][a]")
		}
		equal(t, runs.Load(), 3)
	})
}

func TestWatchersShareNoMemory(t *testing.T) {
	db := open(t, "CREATE TABLE t(k, v); INSERT INTO t VALUES (x'01', x'0a')")
	key := []byte{1}
	var loops []func() ([][]byte, error, bool)
	for range 2 {
		next, stop := iter.Pull2(litepace.Watch[[]byte](t.Context(), db, "SELECT v FROM t WHERE k = :k", sql.Named("k", key)))
		defer stop()
		rows, _, _ := next()
		equal(t, rows, [][]byte{{10}})
		loops = append(loops, next)
	}
	key[0] = 2
	exec(t, db, "UPDATE t SET v = x'0b'")
	for _, next := range loops {
		rows, _, _ := next()
		equal(t, rows, [][]byte{{11}})
		rows[0][0] = 0
	}
}

func TestHowAWatchEnds(t *testing.T) {
	db := open(t, items)
	is(t, watch(t, db, "INSERT INTO items(name) VALUES ('a') RETURNING name").fails(), litepace.ErrReadOnly)
	is(t, watch(t, db, "VACUUM").fails(), litepace.ErrReadOnly)
	mentions(t, watch(t, db, "SELECT 1; SELECT 2").fails(), "one statement")
	mentions(t, watch(t, db, "SELECT ?").fails(), "takes 1 arguments")
	mentions(t, watch(t, db, "SELECT ?", t).fails(), "argument 1")
	mentions(t, watch(t, db, "SELECT * FROM items").fails(), "holds one column")
	equal(t, names(t, db), "")

	misfit := watch(t, db, itemNames).yields("")
	exec(t, db, "INSERT INTO items VALUES (1, NULL)")
	mentions(t, misfit.fails(), "NULL")

	for _, query := range []string{"SELECT 1", runaway + "SELECT count(*) FROM forever"} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		var last error
		for _, last = range litepace.Watch[int](ctx, db, query) {
		}
		cancel()
		is(t, last, context.DeadlineExceeded)
	}

	away, waiting := watch(t, db, "SELECT 'a'").yields("a"), watch(t, db, "SELECT 'a'").yields("a")
	ended := start(func() error { _, err, _ := waiting.next(); return err })
	must(t, db.Close())
	is(t, ended(), litepace.ErrClosed)
	is(t, away.fails(), litepace.ErrClosed)
	is(t, watch(t, db, "SELECT 'a'").fails(), litepace.ErrClosed)
}

func TestAPanicInACallbackEndsItsWatch(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Trace: func(_ context.Context, e litepace.TraceEvent) {
		switch e.SQL {
		case "SELECT 'panic'":
			panic("planted")
		case "SELECT 'exit'":
			runtime.Goexit()
		}
	}}, "")
	mentions(t, watch(t, db, "SELECT 'panic'").fails(), "planted")
	mentions(t, watch(t, db, "SELECT 'exit'").fails(), "Goexit")
	watch(t, db, "SELECT 'a'").yields("a")
}

func TestAnEndlessQueryHoldsUpNoOther(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1, BusyTimeout: patience}, items)
	endless := watch(t, db, runaway+"SELECT count(*) || '' FROM items CROSS JOIN forever").yields("0")
	quick := watch(t, db, itemNames).yields("")
	ended := start(func() error { _, err, _ := endless.next(); return err })
	for i := range 5 {
		exec(t, db, "REPLACE INTO items VALUES (1, ?)", i)
		quick.yields(fmt.Sprint(i))
	}
	must(t, db.Close())
	is(t, ended(), litepace.ErrClosed)
}

func TestManyWatchersSeeWholeCommitsInOrder(t *testing.T) {
	const rooms, writers, each = 20, 4, 100
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: patience}, "CREATE TABLE a(n); CREATE TABLE b(n); INSERT INTO a VALUES (0); INSERT INTO b VALUES (0)")
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	defer cancel()
	parallel(t, 10*rooms+writers, func(i int) (err error) {
		if i < writers {
			for n := 0; n < each && err == nil; n++ {
				_, err = db.Exec(ctx, "UPDATE a SET n = n + 1; UPDATE b SET n = n + 1")
			}
			return err
		}
		for last := -1; ; { // some leave and join again
			first := true
			for rows, err := range litepace.Watch[int](ctx, db, "SELECT n FROM a UNION ALL SELECT n FROM b WHERE ? >= 0", i%rooms) {
				if err != nil || slices.Min(rows) != slices.Max(rows) || rows[0] < last || rows[0] == last && !first {
					return errors.Join(err, fmt.Errorf("%v after %d", rows, last))
				}
				if last, first = rows[0], false; last == writers*each {
					return nil
				}
				if (last+i)%29 == 0 && last%2 == 1 {
					break
				}
			}
		}
	})
}
