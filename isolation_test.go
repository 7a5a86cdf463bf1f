package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

func migrate(t testing.TB, db *DB, script string) {
	t.Helper()
	must(t, tryToMigrate(t, db, script))
}

func tryToMigrate(t testing.TB, db *DB, script string) error {
	return db.Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
		return errorOf(std.ExecContext(ctx, script))
	})
}

// waysToChangeSchema each commit a script, on the writer's connection or behind its back.
func waysToChangeSchema(t *testing.T, test func(t *testing.T, db *DB, change func(script string))) {
	for name, change := range map[string]func(t *testing.T, db *DB, path, script string){
		"Maintain": func(t *testing.T, db *DB, _, script string) { migrate(t, db, script) },
		"Exec":     func(t *testing.T, db *DB, _, script string) { exec(t, db, script) },
		"another DB": func(t *testing.T, _ *DB, path, script string) {
			must(t, openAt(t, path, litepace.Options{}, script).Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			db := openAt(t, path, litepace.Options{Readers: 1}, items)
			test(t, db, func(script string) { change(t, db, path, script) })
		})
	}
}

func TestADropIsJudgedByTheSchemaThatItRunsIn(t *testing.T) {
	const drop = "DROP TABLE IF EXISTS parent"
	for name, run := range map[string]func(ctx context.Context, db *DB) error{
		"Exec":   func(ctx context.Context, db *DB) error { return errorOf(db.Exec(ctx, drop)) },
		"script": func(ctx context.Context, db *DB) error { return errorOf(db.Exec(ctx, "SELECT 1; "+drop)) },
		"Select": func(ctx context.Context, db *DB) error { return errorOf(litepace.Select[int](ctx, db, drop)) },
		"Query":  func(ctx context.Context, db *DB) error { return db.SQL().QueryRowContext(ctx, drop).Scan() },
		"Write": func(ctx context.Context, db *DB) error {
			return db.Write(ctx, func(ctx context.Context, tx *Tx) error { return errorOf(tx.Exec(ctx, drop)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			waysToChangeSchema(t, func(t *testing.T, db *DB, change func(string)) {
				if err := run(t.Context(), db); !errors.Is(err, sql.ErrNoRows) {
					must(t, err)
				}
				change(`CREATE TABLE parent(id INTEGER PRIMARY KEY); CREATE TABLE child(id REFERENCES parent ON DELETE CASCADE);
					INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1)`)
				mentions(t, run(t.Context(), db), "would delete or change rows of child")
				equal(t, get[int](t, db, "SELECT count(*) FROM child"), 1)
			})
		})
	}
}

func TestEveryStatementSeesEverySchemaChange(t *testing.T) {
	const upsert = "INSERT INTO t VALUES (1, 1) ON CONFLICT(k) DO UPDATE SET v = v + 1"
	waysToChangeSchema(t, func(t *testing.T, db *DB, change func(string)) {
		change("CREATE TABLE t(k, v); CREATE VIEW v AS SELECT * FROM t")
		mentions(t, errorOf(db.Exec(t.Context(), upsert)), "does not match")
		mentions(t, errorOf(litepace.Get[int](t.Context(), db, upsert+" RETURNING v")), "does not match")
		change("CREATE UNIQUE INDEX k ON t(k)")
		exec(t, db, upsert)
		equal(t, get[int](t, db, upsert+" RETURNING v"), 2)

		change("CREATE TRIGGER fill INSTEAD OF INSERT ON v BEGIN INSERT INTO t VALUES (new.k, new.v); END")
		exec(t, db, "INSERT INTO v VALUES (2, 2)")
		change("ALTER TABLE t ADD COLUMN w")
		exec(t, db, "INSERT INTO t VALUES (3, 3, 3)")
		equal(t, get[int](t, db, "SELECT count(*) FROM (SELECT * FROM t UNION SELECT 4, 4, 4)"), 4)
		change("DROP VIEW v")
		exec(t, db, "CREATE TABLE v(x)")
	})
}

// heat runs a statement in groups until the writer has judged whether it needs a savepoint.
func heat(t *testing.T, db *DB, query string, args func(i int) []any) {
	t.Helper()
	calls := make([]func() error, 50)
	for i := range calls {
		calls[i] = execs(db, query, args(i)...)
	}
	must(t, errors.Join(inOneGroup(t, db, calls...)...))
}

func TestAHotStatementThatFailsAfterItsFirstChangeLeavesNothing(t *testing.T) {
	for name, test := range map[string]struct{ schema, bad string }{
		"an index on a function": {"CREATE INDEX by_day ON t(date(day)); CREATE UNIQUE INDEX by_email ON t(email)", "now"},
		"a partial index":        {"CREATE INDEX dated ON t(id) WHERE date(day) > ''; CREATE UNIQUE INDEX by_email ON t(email)", "now"},
	} {
		t.Run(name, func(t *testing.T) {
			const replace = "INSERT OR REPLACE INTO t(email, day) VALUES (?, ?)"
			db := open(t, items+"; CREATE TABLE t(id INTEGER PRIMARY KEY, email, day);"+test.schema)
			heat(t, db, replace, func(i int) []any { return []any{i, "2020-01-01"} })
			errs := inOneGroup(t, db, inserts(db, "a"), execs(db, replace, 7, test.bad), inserts(db, "b"))
			must(t, errors.Join(errs[0], errs[2]))
			mentions(t, errs[1], "non-deterministic")
			equal(t, get[string](t, db, "SELECT day FROM t WHERE email = 7"), "2020-01-01")
			equal(t, get[string](t, db, "PRAGMA integrity_check"), "ok")
		})
	}
}

func TestTemporaryObjectsEndWithTheirCall(t *testing.T) {
	for name, script := range map[string]string{
		"table":         "CREATE TEMP TABLE items(id, name)",
		"qualified":     "CREATE TABLE temp.items(id, name)",
		"view":          "CREATE TEMP VIEW items AS SELECT 1",
		"trigger":       "CREATE TEMP TRIGGER swallow BEFORE INSERT ON items BEGIN SELECT raise(IGNORE); END",
		"virtual table": "CREATE VIRTUAL TABLE temp.items USING fts5(name)",
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t, items)
			inWrite := writes(db, func(ctx context.Context, tx *Tx) error { return errorOf(tx.Exec(ctx, script)) })
			must(t, errors.Join(inOneGroup(t, db, inWrite, inserts(db, "a"), inWrite, inserts(db, "b"), execs(db, script+"; SELECT 1"))...))
			must(t, inserts(db, "c")())
			equal(t, names(t, db), "a b c")
			mentions(t, errorOf(db.Exec(t.Context(), script)), "one connection only")
		})
	}
}

func TestEachCallFindsTheTemporaryTablesOfOnConnectAsItLeftThem(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{OnConnect: func(ctx context.Context, c *litepace.Conn) error {
		return c.Exec(ctx, "CREATE TEMP TABLE scratch(n); INSERT INTO scratch VALUES (1)")
	}}, "")
	for range 3 {
		must(t, db.Write(t.Context(), func(_ context.Context, tx *Tx) error {
			exec(t, tx, "INSERT INTO scratch VALUES (2)")
			equal(t, get[int](t, tx, "SELECT sum(n) FROM scratch"), 3)
			return nil
		}))
	}
}

func TestCountsOfChangesStartAtZeroForEachCall(t *testing.T) {
	const counts = "SELECT format('%d %d %d', changes(), total_changes(), last_insert_rowid())"
	db := open(t, items)
	var got []string
	look := writes(db, func(_ context.Context, tx *Tx) error {
		got = append(got, get[string](t, tx, counts))
		exec(t, tx, "UPDATE items SET name = name")
		exec(t, tx, "UPDATE items SET name = name WHERE id = 1")
		got = append(got, get[string](t, tx, counts))
		return nil
	})
	must(t, errors.Join(inOneGroup(t, db, inserts(db, "a"), inserts(db, "b"), look, look)...))
	equal(t, got, []string{"0 0 0", "1 3 0", "0 0 0", "1 3 0"})
}

func TestAnotherCallersSchemaChangeDoesNotEndALoop(t *testing.T) {
	db := open(t, items+"; INSERT INTO items(name) VALUES ('a'), ('b'), ('c')")
	seen := 0
	loop := writes(db, func(ctx context.Context, tx *Tx) error {
		for _, err := range litepace.Each[int](ctx, tx, "SELECT id FROM items") {
			if err != nil {
				return err
			}
			seen++
			is(t, tx.Write(ctx, func(context.Context, *Tx) error { return errPlanted }), errPlanted)
		}
		return nil
	})
	undone := writes(db, func(ctx context.Context, tx *Tx) error {
		exec(t, tx, "CREATE TABLE never(x)")
		return errPlanted
	})
	errs := inOneGroup(t, db, execs(db, "CREATE TABLE other(x)"), loop, execs(db, "DELETE FROM other"), undone, loop)
	must(t, errors.Join(errs[1], errs[4]))
	equal(t, seen, 6)
}

func TestATxCanBeSharedBetweenGoroutines(t *testing.T) {
	const each = 500
	db := open(t, items+"; CREATE TABLE kept(n INTEGER); INSERT INTO items(name) VALUES ('taken')")
	type row struct{ Name string }
	keep := func(ctx context.Context, tx *Tx) error { return errorOf(tx.Exec(ctx, "INSERT INTO kept VALUES (1)")) }
	fails := func(err, want error) error {
		if errors.Is(err, want) {
			return nil
		}
		return fmt.Errorf("got %w, want %w", err, want)
	}
	calls := []func(ctx context.Context, tx *Tx) error{
		keep,
		func(ctx context.Context, tx *Tx) error { return tx.Write(ctx, keep) },
		func(ctx context.Context, tx *Tx) error {
			return fails(errorOf(litepace.Get[int](ctx, tx, "INSERT INTO items(name) VALUES ('taken') ON CONFLICT DO NOTHING RETURNING id")), sql.ErrNoRows)
		},
		func(ctx context.Context, tx *Tx) error {
			return fails(errorOf(tx.Exec(ctx, "INSERT INTO kept VALUES (1000000); INSERT INTO items(name) VALUES ('taken')")), litepace.ErrUnique)
		},
		func(ctx context.Context, tx *Tx) error {
			return fails(errorOf(litepace.InsertMany(ctx, tx, "items", []row{{"x"}, {"y"}, {"taken"}})), litepace.ErrUnique)
		},
		func(ctx context.Context, tx *Tx) error {
			return fails(tx.Write(ctx, func(ctx context.Context, tx *Tx) error { return errors.Join(keep(ctx, tx), errPlanted) }), errPlanted)
		},
		func(ctx context.Context, tx *Tx) error {
			return fails(errorOf(litepace.Get[int](ctx, tx, "SELECT id FROM items WHERE name <> 'taken'")), sql.ErrNoRows)
		},
	}
	must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		parallel(t, len(calls), func(i int) (err error) {
			for n := 0; n < each && err == nil; n++ {
				err = calls[i](ctx, tx)
			}
			return err
		})
		return nil
	}))
	equal(t, get[int](t, db, "SELECT sum(n) FROM kept"), 2*each)
}

func TestANestedWriteOwnsItsCallsOnTheOuterTx(t *testing.T) {
	db := open(t, items)
	must(t, db.Write(t.Context(), func(outerCtx context.Context, outer *Tx) error {
		is(t, outer.Write(outerCtx, func(ctx context.Context, _ *Tx) error {
			must(t, errorOf(outer.Exec(outerCtx, "INSERT INTO items(name) VALUES ('same goroutine')")))
			must(t, start(func() error { return errorOf(outer.Exec(ctx, "INSERT INTO items(name) VALUES ('same context')")) })())
			return errPlanted
		}), errPlanted)
		return errorOf(outer.Exec(outerCtx, "INSERT INTO items(name) VALUES ('kept')"))
	}))
	equal(t, names(t, db), "kept")
}

func TestANestedWriteThatOutlivesItsTransactionIsUndone(t *testing.T) {
	db := open(t, items)
	inside, ended := make(chan struct{}), make(chan struct{})
	var straggler func() error
	must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		exec(t, tx, "INSERT INTO items(name) VALUES ('kept')")
		straggler = start(func() error {
			return tx.Write(ctx, func(_ context.Context, tx *Tx) error {
				exec(t, tx, "INSERT INTO items(name) VALUES ('half')")
				close(inside)
				<-ended
				return nil
			})
		})
		<-inside
		return nil
	}))
	close(ended)
	is(t, straggler(), sql.ErrTxDone)
	equal(t, names(t, db), "kept")
}

// lookup is a Scanner that runs a query.
type lookup struct{ name string }

var lookupIn litepace.Querier

func (l *lookup) Scan(id any) (err error) {
	l.name, err = litepace.Get[string](context.Background(), lookupIn, "SELECT name FROM items WHERE id = ?", id)
	return err
}

func TestAScannerMayRunAQuery(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1}, items+"; INSERT INTO items(name) VALUES ('a'), ('b')")
	type row struct {
		ID    int
		Item  lookup
		Again *lookup
	}
	const columns = "id, id AS item, id AS again"
	want := []row{{1, lookup{"a"}, &lookup{"a"}}, {2, lookup{"b"}, &lookup{"b"}}}
	read := func(ctx context.Context, q litepace.Querier, query string) error {
		lookupIn = q
		equal(t, get[row](t, q, query), want[0])
		all, err := litepace.Select[row](ctx, q, query)
		must(t, err)
		equal(t, all, want)
		all = nil
		for row, err := range litepace.Each[row](ctx, q, query) {
			must(t, err)
			all = append(all, row)
		}
		equal(t, all, want)
		return nil
	}
	queries := []string{"SELECT " + columns + " FROM items", "UPDATE items SET name = name RETURNING " + columns}
	must(t, db.Read(t.Context(), func(ctx context.Context, tx *Tx) error { return read(ctx, tx, queries[0]) }))
	for _, query := range queries {
		must(t, read(t.Context(), db, query))
		must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error { return read(ctx, tx, query) }))
	}

	failing := func(ctx context.Context, q litepace.Querier) error {
		lookupIn = q
		is(t, errorOf(litepace.Get[lookup](ctx, q, "INSERT INTO items(name) VALUES ('c') RETURNING -1")), sql.ErrNoRows)
		return nil
	}
	must(t, failing(t.Context(), db))
	must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error { return failing(ctx, tx) }))
	equal(t, names(t, db), "a b")
}

func TestACreateThatDoesNothingAffectsNoRows(t *testing.T) {
	db := open(t, items)
	for _, object := range []string{"VIRTUAL TABLE IF NOT EXISTS a USING fts5(v)", "TABLE IF NOT EXISTS b(v)", "VIEW IF NOT EXISTS c AS SELECT 1"} {
		exec(t, db, "CREATE "+object)
		exec(t, db, "INSERT INTO items(name) VALUES (?)", object)
		equal(t, exec(t, db, "/* again */ create "+object), litepace.Result{})
	}
}

func TestAPragmaWithAnEmptyArgumentIsASetting(t *testing.T) {
	db := open(t, items)
	for _, pragma := range []string{"PRAGMA foreign_keys=''", `pragma main.synchronous ("")`, "EXPLAIN PRAGMA cache_size = []"} {
		mentions(t, execs(db, pragma)(), "one connection only")
		mentions(t, errorOf(litepace.Get[any](t.Context(), db, pragma)), "one connection only")
	}
	exec(t, db, "PRAGMA temp.user_version = 7")
	must(t, db.Write(t.Context(), func(_ context.Context, tx *Tx) error {
		equal(t, get[int](t, tx, "PRAGMA temp.user_version"), 0)
		return nil
	}))
}

func TestScriptsShareSavepointsWithOtherCalls(t *testing.T) {
	steps := []string{
		"SAVEPOINT a; INSERT INTO items(name) VALUES ('undone')",
		`ROLLBACK TO "A"; RELEASE a`,
		"INSERT INTO items(name) VALUES ('kept'); SAVEPOINT b",
		"INSERT INTO items(name) VALUES ('undone'); ROLLBACK TRANSACTION TO SAVEPOINT b",
	}
	const failing = "SAVEPOINT c; INSERT INTO items(name) VALUES ('undone'); RELEASE c; SELECT json('bad')"
	run := func(ctx context.Context, std *sql.DB) error {
		tx, err := std.BeginTx(ctx, nil)
		must(t, err)
		for _, step := range steps {
			must(t, errorOf(tx.ExecContext(ctx, step)))
		}
		mentions(t, errorOf(tx.ExecContext(ctx, "DELETE FROM items; "+failing)), "malformed JSON")
		return tx.Commit()
	}
	shared, maintained := open(t, items), open(t, items)
	must(t, run(t.Context(), shared.SQL()))
	must(t, maintained.Maintain(t.Context(), run))
	equal(t, names(t, shared), "kept")
	equal(t, names(t, maintained), "kept")
}

func TestAStatementsOwnContextHoldsInAGroup(t *testing.T) {
	var cancel func()
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: time.Hour, OnConnect: func(_ context.Context, c *litepace.Conn) error {
		return c.Define(litepace.Function{Name: "cancel", Call: func([]any) (any, error) {
			cancel()
			return "", nil
		}})
	}}, items)
	hurried := func(query string, after func(*Tx, error) error) func() error {
		return writes(db, func(ctx context.Context, tx *Tx) error {
			ctx, cancel = context.WithCancel(ctx)
			return after(tx, errorOf(tx.Exec(ctx, query)))
		})
	}
	errs := inOneGroup(t, db, inserts(db, "first"),
		hurried(runaway+"SELECT count(cancel()) FROM forever", func(tx *Tx, err error) error {
			is(t, err, context.Canceled)
			return errorOf(tx.Exec(t.Context(), "INSERT INTO items(name) VALUES ('second')"))
		}),
		hurried("INSERT INTO items(name) SELECT value || cancel() FROM generate_series(1, 5000)", func(_ *Tx, err error) error {
			is(t, err, context.Canceled)
			return nil
		}))
	must(t, errors.Join(errs[:2]...))
	is(t, errs[2], litepace.ErrAborted)
	equal(t, names(t, db), "first second")
}

func TestARollbackSaysIfItsReadsWereNeverCommitted(t *testing.T) {
	db := open(t, items)
	errs := inOneGroup(t, db, inserts(db, "lost"), func() error {
		tx, err := db.SQL().Begin()
		if err != nil {
			return err
		}
		return errors.Join(tx.QueryRow("SELECT name FROM items").Scan(new(string)), tx.Rollback())
	}, execs(db, "INSERT OR ROLLBACK INTO items(name) VALUES ('lost')"))
	is(t, errs[1], litepace.ErrAborted)
	equal(t, names(t, db), "")
}

func TestExplainOnlyReads(t *testing.T) {
	db := open(t, items+"; CREATE TABLE child(item REFERENCES items ON DELETE CASCADE); INSERT INTO items VALUES (1, 'a'); INSERT INTO child VALUES (1)")
	must(t, db.Read(t.Context(), func(_ context.Context, tx *Tx) error {
		for _, statement := range []string{"VACUUM", "DROP TABLE items", "QUERY PLAN DELETE FROM items"} {
			get[[]any](t, tx, "EXPLAIN "+statement)
		}
		return nil
	}))
}

func TestTheLastRowIDMayBeZeroOrADefault(t *testing.T) {
	db := open(t, items+"; CREATE TABLE notes(item DEFAULT (last_insert_rowid()))")
	exec(t, db, "INSERT INTO items VALUES (7, 'a'); INSERT INTO notes DEFAULT VALUES")
	equal(t, get[int](t, db, "SELECT item FROM notes"), 7)
	exec(t, db, "INSERT INTO items VALUES (0, 'b'); UPDATE notes SET item = last_insert_rowid()")
	equal(t, get[int](t, db, "SELECT item FROM notes"), 0)
}

func TestAFunctionThatEndsItsGoroutineFreesItsConnection(t *testing.T) {
	db := openAt(t, tempPath(t), withCall(litepace.Options{Readers: 1}, runtime.Goexit), items)
	const insert = "INSERT INTO items(name) VALUES ('lost'), (call())"
	for _, call := range []func() error{
		execs(db, insert),
		writes(db, func(ctx context.Context, tx *Tx) error { return errorOf(tx.Exec(ctx, insert)) }),
		func() error { return errorOf(litepace.Get[int](t.Context(), db, "SELECT call()")) },
	} {
		var ended sync.WaitGroup
		ended.Go(func() { t.Error("it returned", call()) })
		ended.Wait()
		exec(t, db, "REPLACE INTO items(name) VALUES ('kept')")
		equal(t, names(t, db), "kept")
	}
}

func TestCloseStopsASlowWriteWithErrClosed(t *testing.T) {
	running := make(chan struct{})
	db := openAt(t, tempPath(t), withCall(litepace.Options{BusyTimeout: 100 * time.Millisecond}, sync.OnceFunc(func() { close(running) })), items)
	write := start(execs(db, runaway+"INSERT INTO items(name) SELECT max(call()) FROM forever"))
	<-running
	must(t, db.Close())
	is(t, write(), litepace.ErrClosed)
}
