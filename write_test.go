package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

func TestResult(t *testing.T) {
	db := open(t, items+`; CREATE TABLE other(id INTEGER PRIMARY KEY, item); CREATE TABLE keyed(k PRIMARY KEY) WITHOUT ROWID;
		CREATE TABLE audit(n); CREATE TRIGGER audited AFTER UPDATE ON items BEGIN INSERT INTO audit VALUES (1), (2); END`)
	steps := []struct {
		sql  string
		want litepace.Result
	}{
		{"INSERT INTO items(name) VALUES ('a')", litepace.Result{RowsAffected: 1, LastInsertID: 1}},
		{"INSERT INTO other(item) VALUES (1)", litepace.Result{RowsAffected: 1, LastInsertID: 1}},
		{"INSERT INTO items(name) VALUES ('b'), ('c')", litepace.Result{RowsAffected: 2, LastInsertID: 3}},
		{"SELECT * FROM items", litepace.Result{}},
		{"CREATE TABLE made AS SELECT 1", litepace.Result{}},
		{"CREATE VIRTUAL TABLE docs USING fts5(body)", litepace.Result{}},
		{"INSERT INTO docs(rowid, body) VALUES (7, 'text')", litepace.Result{RowsAffected: 1, LastInsertID: 7}},
		{"INSERT OR IGNORE INTO items(name) VALUES ('a')", litepace.Result{}},
		{"INSERT INTO items(name) VALUES ('a') ON CONFLICT DO UPDATE SET name = 'A'", litepace.Result{RowsAffected: 1}},
		{"INSERT INTO keyed VALUES (5)", litepace.Result{RowsAffected: 1}},
		{"UPDATE items SET name = name || '!'", litepace.Result{RowsAffected: 3}},
		{"DELETE FROM items WHERE id = 404", litepace.Result{}},
		{"INSERT INTO items VALUES (40, 'd'); UPDATE other SET item = 0; INSERT INTO other VALUES (9, last_insert_rowid())", litepace.Result{RowsAffected: 3, LastInsertID: 9}},
		{"-- nothing", litepace.Result{}},
	}
	run := func(q litepace.Querier) {
		for _, step := range steps {
			if got := exec(t, q, step.sql); got != step.want {
				t.Errorf("%s: got %+v, want %+v", step.sql, got, step.want)
			}
		}
		equal(t, get[int](t, q, "SELECT item FROM other WHERE id = 9"), 40)
	}
	is(t, db.Write(t.Context(), func(_ context.Context, tx *Tx) error {
		run(tx)
		return errPlanted
	}), errPlanted)
	run(db)
}

func TestErrorsMatchAndAreUnwrapped(t *testing.T) {
	db := open(t, items+`; CREATE TABLE child(item REFERENCES items ON DELETE RESTRICT, n CHECK (n > 0));
		INSERT INTO items VALUES (1, 'a'); INSERT INTO child VALUES (1, 1)`)
	for query, want := range map[string]error{
		"INSERT INTO items(name) VALUES ('a')": litepace.ErrUnique,
		"INSERT INTO items(id) VALUES (1)":     litepace.ErrUnique,
		"INSERT INTO child VALUES (2, 1)":      litepace.ErrForeignKey,
		"DELETE FROM items":                    litepace.ErrForeignKey,
		"INSERT INTO child VALUES (1, 0)":      nil,
	} {
		_, err := db.Exec(t.Context(), query)
		is(t, err, litepace.ErrConstraint)
		for _, kind := range []error{litepace.ErrUnique, litepace.ErrForeignKey, litepace.ErrAborted, litepace.ErrBusy} {
			equal(t, errors.Is(err, kind), errors.Is(want, kind))
		}
	}
	err := inserts(db, "a")()
	e, _ := errors.AsType[*litepace.Error](err)
	equal(t, fmt.Sprintf("%T", err), fmt.Sprintf("%T", e))
	equal(t, []any{e.Code, e.ExtendedCode, e.Message, e.SQL}, []any{19, 2067, "UNIQUE constraint failed: items.name", "INSERT INTO items(name) VALUES (?)"})
}

func TestScriptsAreAtomic(t *testing.T) {
	db := open(t, items)
	check := func(q litepace.Querier) {
		is(t, errorOf(q.Exec(t.Context(), "INSERT INTO items(name) VALUES (?); INSERT INTO items(name) VALUES (?);", "x", "x")), litepace.ErrUnique)
		mentions(t, errorOf(q.Exec(t.Context(), "INSERT INTO items(name) VALUES (?); SELECT ?", "x", "y", "z")), "takes 2 arguments but was given 3")
		mentions(t, errorOf(litepace.Get[int](t.Context(), q, "SELECT 1; DELETE FROM items")), "one statement")
		equal(t, get[string](t, q, "SELECT ';' ; -- a comment; really\n ; /* ; */"), ";")
		equal(t, names(t, q), "")
	}
	check(db)
	must(t, db.Write(t.Context(), func(_ context.Context, tx *Tx) error {
		check(tx)
		return nil
	}))
	exec(t, db, "\ufeffINSERT INTO items(name) VALUES (:a);\r\n;\r\nINSERT INTO items(name) VALUES (:a || :b) -- end", sql.Named("a", "x;"), sql.Named("b", "y"))
	equal(t, names(t, db), "x; x;y")
	mentions(t, errorOf(db.Exec(t.Context(), "SELECT 1\x00; DELETE FROM items")), "NUL")
	mentions(t, errorOf(db.Exec(t.Context(), "CREATE TRIGGER t AFTER INSERT ON items BEGIN SELECT 1; SELECT 2;")), "incomplete input")

	long := strings.Repeat("INSERT INTO items DEFAULT VALUES;\n", 2000)
	equal(t, exec(t, db, long).RowsAffected, 2000)
}

func TestStatementsThatWouldEscapeTheirCallAreRefused(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{CacheBytes: 3 << 20}, items)
	for query, pointer := range map[string]string{
		"BEGIN":                          "Maintain",
		"commit":                         "Maintain",
		"SELECT 1; ROLLBACK":             "Maintain",
		"ATTACH ':memory:' AS other":     "OnConnect",
		"PRAGMA foreign_keys = OFF":      "OnConnect",
		"PRAGMA main.SYNCHRONOUS(0)":     "OnConnect",
		"RELEASE litepace_0":             "reserved",
		"SAVEPOINT mine":                 "Write",
		"CREATE TEMP TABLE items(id)":    "OnConnect",
		"PRAGMA journal_mode = 'delete'": "OnConnect",
	} {
		mentions(t, errorOf(db.Exec(t.Context(), query)), pointer)
		if _, err := litepace.Select[[]any](t.Context(), db, query); err == nil {
			t.Errorf("Select accepted %s", query)
		}
	}
	mentions(t, errorOf(litepace.Get[int](t.Context(), db, "SELECT last_insert_rowid()")), "Result")
	exec(t, db, "PRAGMA user_version = 7")
	onEveryConnection(t, db, func(q litepace.Querier) {
		equal(t, get[settings](t, q, readSettings), settings{"wal", 5000, 1, 1, 1, -3 << 10})
		equal(t, get[int](t, q, "PRAGMA user_version"), 7)
	})
}

func TestCallbackOutcomes(t *testing.T) {
	db := open(t, items)
	insertThen := func(name string, finish func() error) func(context.Context, *Tx) error {
		return func(_ context.Context, tx *Tx) error {
			exec(t, tx, "INSERT INTO items(name) VALUES (?)", name)
			return finish()
		}
	}
	must(t, writes(db, insertThen("kept", func() error { return nil }))())
	equal(t, writes(db, insertThen("failed", func() error { return errPlanted }))(), errPlanted)
	mentions(t, writes(db, insertThen("panicked", func() error { panic("boom") }))(), "panic: boom")
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = writes(db, insertThen("exited", func() error { runtime.Goexit(); return nil }))()
	}()
	<-exited
	ctx, cancel := context.WithCancel(t.Context())
	is(t, db.Write(ctx, insertThen("cancelled", func() error { cancel(); return nil })), context.Canceled)

	must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		must(t, tx.Write(ctx, insertThen("nested", func() error {
			is(t, tx.Write(ctx, insertThen("deeper", func() error { return errPlanted })), errPlanted)
			return nil
		})))
		func() {
			defer func() { equal(t, recover(), any("boom")) }()
			_ = tx.Write(ctx, insertThen("nested panic", func() error { panic("boom") }))
		}()
		equal(t, names(t, db), "kept")
		return nil
	}))
	equal(t, names(t, db), "kept nested")
}

func TestTxIsUselessAfterItsCallback(t *testing.T) {
	db := open(t, items)
	var stale []*Tx
	var staleContext context.Context
	keep := func(ctx context.Context, tx *Tx) error {
		stale, staleContext = append(stale, tx), ctx
		return nil
	}
	must(t, db.Read(t.Context(), keep))
	must(t, db.Write(t.Context(), keep))
	exec(t, db, "SELECT 1")
	must(t, errorOf(db.Exec(staleContext, "SELECT 1")))
	must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		must(t, tx.Write(ctx, keep))
		for _, old := range stale {
			is(t, errorOf(old.Exec(ctx, "INSERT INTO items(name) VALUES ('stale')")), sql.ErrTxDone)
			is(t, errorOf(litepace.Get[int](ctx, old, "SELECT 1")), sql.ErrTxDone)
			is(t, old.Write(ctx, keep), sql.ErrTxDone)
		}
		return nil
	}))
	equal(t, names(t, db), "")
}

func TestWritingThroughDBInsideWrite(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: 200 * time.Millisecond}, items)
	other := open(t, items)
	must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		exec(t, tx, "INSERT INTO items(name) VALUES ('holder')")
		is(t, errorOf(db.Exec(ctx, "DELETE FROM items")), litepace.ErrNested)
		is(t, db.Write(ctx, func(context.Context, *Tx) error { return nil }), litepace.ErrNested)
		is(t, errorOf(litepace.Get[int](ctx, db, "DELETE FROM items RETURNING id")), litepace.ErrNested)
		is(t, errorOf(litepace.InsertMany(ctx, db, "items", []struct{ Name string }{{"x"}})), litepace.ErrNested)
		must(t, errorOf(other.Exec(ctx, "DELETE FROM items")))

		err := inserts(db, "unrelated")()
		is(t, err, litepace.ErrBusy)
		mentions(t, err, "TestWritingThroughDBInsideWrite", "write_test.go", "VALUES ('holder')")

		short, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		is(t, errorOf(db.Exec(short, "DELETE FROM items")), context.DeadlineExceeded)
		return nil
	}))
	equal(t, names(t, db), "holder")
}

func TestReturningIsCommittedOrAnError(t *testing.T) {
	db := open(t, items+"; CREATE TABLE child(item REFERENCES items)")
	ctx := t.Context()
	equal(t, get[int](t, db, "WITH new(n) AS (VALUES ('a'), ('b')) INSERT INTO items(name) SELECT n FROM new RETURNING id"), 1)
	for _, err := range litepace.Each[int](ctx, db, "INSERT INTO items(name) VALUES ('c'), ('d') RETURNING id") {
		must(t, err)
		equal(t, names(t, db), "a b c d")
		break
	}
	refused := func(q litepace.Querier) {
		is(t, errorOf(litepace.Get[int](ctx, q, "INSERT INTO child VALUES (1), (404) RETURNING item")), litepace.ErrForeignKey)
		mentions(t, errorOf(litepace.Get[int](ctx, q, "INSERT INTO items(name) VALUES ('e') RETURNING name")), `column "name"`)
	}
	refused(db)
	must(t, db.Write(ctx, func(_ context.Context, tx *Tx) error {
		refused(tx)
		return nil
	}))
	equal(t, names(t, db), "a b c d")
	equal(t, get[int](t, db, "SELECT count(*) FROM child"), 0)
}

// Cancellations land anywhere: in the queue, in BEGIN, in the statement, in COMMIT.
func TestResultsAreTruthfulUnderCancellation(t *testing.T) {
	db := open(t, items)
	const callers, calls = 16, 60
	var acknowledged [callers * calls]atomic.Bool
	parallel(t, callers, func(caller int) error {
		random := rand.New(rand.NewPCG(1, uint64(caller)))
		for id := caller * calls; id < (caller+1)*calls; id++ {
			timeout := time.Duration(1<<random.IntN(26)) * time.Nanosecond
			if caller == 0 {
				timeout = patience
			}
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			insert := func(q litepace.Querier) error { return errorOf(q.Exec(ctx, "INSERT INTO items(id) VALUES (?)", id)) }
			var err error
			if id%2 == 0 {
				err = insert(db)
			} else {
				err = db.Write(ctx, func(_ context.Context, tx *Tx) error { return insert(tx) })
			}
			ownFault := errors.Is(err, ctx.Err())
			cancel()
			if acknowledged[id].Store(err == nil); err != nil && !ownFault {
				return err
			}
		}
		return nil
	})
	for id := range acknowledged {
		equal(t, get[bool](t, db, "SELECT count(*) FROM items WHERE id = ?", id), acknowledged[id].Load())
	}
}

func TestTriggersMayAskWhatChanged(t *testing.T) {
	db := open(t, items+`; CREATE TABLE log(id, changed);
		CREATE TRIGGER note AFTER INSERT ON items BEGIN INSERT INTO log VALUES (last_insert_rowid(), changes()); END`)
	equal(t, get[int](t, db, "INSERT INTO items VALUES (7, 'a') RETURNING id"), 7)
	equal(t, get[int](t, db, "SELECT id FROM log"), 7)
}
