package litepace_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/engine/testengine"
	"github.com/litepace/litepace/internal/value"
)

// These tests show that each shortcut is taken. That no caller can tell is for the model test in test/model.
// Inside a synctest bubble the clock stands still while anything runs, so no count depends on the machine.

// spy is an engine that counts what reaches SQLite, the library's own statements too.
type spy struct {
	engine.Engine
	mu       sync.Mutex
	runs     map[string]int   // by SQL
	compiles map[string]int   // beyond the first
	polls    atomic.Int64     // one for each step, and more within a long one
	after    func(sql string) // called once SQLite has run a statement, before the library knows
}

type spyConn struct {
	engine.Conn
	spy *spy
}

type spyStmt struct {
	engine.Stmt
	spy *spy
	sql string
}

func (s *spy) Open(ctx context.Context, config engine.Config) (engine.Conn, error) {
	stopped := config.Stopped
	config.Stopped = func() bool {
		s.polls.Add(1)
		return stopped()
	}
	c, err := s.Engine.Open(ctx, config)
	return spyConn{c, s}, err
}

func (c spyConn) Prepare(sql string, authorize engine.Authorizer) (engine.Stmt, string, error) {
	stmt, tail, err := c.Conn.Prepare(sql, authorize)
	if stmt != nil {
		stmt = spyStmt{stmt, c.spy, strings.TrimSuffix(sql, tail)}
	}
	return stmt, tail, err
}

func (s spyStmt) count() {
	s.spy.mu.Lock()
	defer s.spy.mu.Unlock()
	s.spy.runs[s.sql]++
	s.spy.compiles[s.sql] = s.Compiles()
}

func (s spyStmt) Run(args *value.Args) error {
	defer s.spy.after(s.sql)
	defer s.count()
	return s.Stmt.Run(args)
}

func (s spyStmt) Change(args *value.Args, readsID bool) (engine.Effect, error) {
	defer s.spy.after(s.sql)
	return s.Stmt.Change(args, readsID)
}

func (s spyStmt) Reset() error {
	defer s.count()
	return s.Stmt.Reset()
}

func openWithSpy(t *testing.T, options litepace.Options, schema string) (*DB, *spy) {
	return openAtWithSpy(t, tempPath(t), options, schema)
}

func openAtWithSpy(t *testing.T, path string, options litepace.Options, schema string) (*DB, *spy) {
	s := &spy{Engine: testengine.Engine, after: func(string) {}}
	s.reset()
	options.Engine = engine.Seal(s)
	db := openAt(t, path, options, schema)
	s.reset()
	return db, s
}

func (s *spy) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs, s.compiles = map[string]int{}, map[string]int{}
	s.polls.Store(0)
}

func TestReadsShareASnapshotUntilSomethingIsCommitted(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("only these systems reuse snapshots")
	}
	synctest.Test(t, func(t *testing.T) {
		db, spy := openWithSpy(t, litepace.Options{Readers: 1}, items)
		for commits := range 3 {
			for range 100 {
				equal(t, get[int](t, db, "SELECT count(*) FROM items"), commits)
			}
			must(t, inserts(db, fmt.Sprint(commits))())
		}
		equal(t, spy.runs["BEGIN"], 3)
	})
}

func TestOnlyAHotStatementThatCannotFailHalfwaySkipsItsSavepoint(t *testing.T) {
	const schema = `; CREATE TABLE t(id INTEGER PRIMARY KEY, k UNIQUE NOT NULL, v CHECK (v >= 0), at DEFAULT CURRENT_TIMESTAMP);
		CREATE INDEX by_v ON t(v); CREATE TABLE child(item REFERENCES items); INSERT INTO items VALUES (1, 'a');
		CREATE TABLE dated(day, k); CREATE INDEX by_day ON dated(date(day)); CREATE UNIQUE INDEX by_k ON dated(k)`
	for query, skips := range map[string]bool{
		"INSERT INTO t(k, v) VALUES (?, 0)":                                         true,
		"INSERT INTO t(k, v) VALUES (? % 2, 0) ON CONFLICT DO UPDATE SET v = v + 1": true,
		"INSERT INTO child VALUES (? * 0 + 1)":                                      true,
		"UPDATE t SET v = v + 1 WHERE id = ?":                                       true,
		"DELETE FROM t WHERE k = ?":                                                 true,
		"UPDATE t SET v = ?":                                                        false,
		"INSERT INTO t(k) VALUES (?1), (-1 - ?1)":                                   false,
		"INSERT OR REPLACE INTO dated VALUES ('2020-01-01', ?)":                     false,
	} {
		t.Run(query, func(t *testing.T) {
			db, spy := openWithSpy(t, litepace.Options{}, items+schema)
			heat(t, db, query, func(i int) []any { return []any{i} })
			spy.reset()
			heat(t, db, query, func(i int) []any { return []any{100 + i} })
			equal(t, spy.runs["SAVEPOINT litepace_0"], map[bool]int{true: 0, false: 49}[skips])
		})
	}
}

// withCall makes call() in SQL run fn.
func withCall(options litepace.Options, fn func()) litepace.Options {
	options.OnConnect = func(_ context.Context, c *litepace.Conn) error {
		return c.Define(litepace.Function{Name: "call", Call: func([]any) (any, error) {
			fn()
			return 0, nil
		}})
	}
	return options
}

func TestABusyWriterLetsQueuedReadsGoFirst(t *testing.T) {
	for work, wantFirst := range map[time.Duration]int64{time.Microsecond: 1, 10 * time.Millisecond: 8} {
		synctest.Test(t, func(t *testing.T) {
			var begun atomic.Int64
			db := openAt(t, tempPath(t), withCall(litepace.Options{Readers: 1}, func() {
				begun.Add(1)
				time.Sleep(time.Nanosecond)
			}), items)
			var reads sync.WaitGroup
			defer reads.Wait()
			must(t, db.Write(t.Context(), func(context.Context, *Tx) error {
				time.Sleep(work)
				for range 9 {
					reads.Go(func() { get[int](t, db, "SELECT call()") })
				}
				synctest.Wait()
				return nil
			}))
			must(t, db.Write(t.Context(), func(context.Context, *Tx) error {
				equal(t, min(begun.Load(), 8), wantFirst) // the last may be about to
				return nil
			}))
		})
	}
}

func TestAReaderKeepsItsSlotForATurn(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		const queries = 500
		db := openAt(t, tempPath(t), withCall(litepace.Options{Readers: 1}, func() { time.Sleep(time.Nanosecond) }), "")
		var mu sync.Mutex
		var order []int
		parallel(t, 2, func(caller int) error {
			get[int](t, db, "SELECT call()") // so that the other one queues
			for range queries {
				get[int](t, db, "SELECT 1")
				mu.Lock()
				order = append(order, caller)
				mu.Unlock()
			}
			return nil
		})
		// Without turns it changes hands after every second query. Under the race detector it does after about
		// every fifth, because sync.Pool then forgets at random which slot a core had.
		if turns := len(slices.Compact(order)); turns > 2*queries/3 {
			t.Fatalf("the slot changed hands %d times in %d queries", turns, 2*queries)
		}
	})
}

// Each query outlasts a turn, on any machine, and never blocks: so only the turn's end lets the other caller in.
func TestAReaderGivesUpItsSlotAfterATurn(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const queries = 50
	var db *DB
	var order []int
	db = openAt(t, tempPath(t), withCall(litepace.Options{Readers: 1}, func() {
		for db.Stats().ReadWaits == 0 {
			runtime.Gosched()
		}
		for begun := time.Now(); time.Since(begun) < 60*time.Microsecond; {
			continue
		}
	}), "")
	var mu sync.Mutex
	parallel(t, 2, func(caller int) error {
		for range queries {
			get[int](t, db, "SELECT call()")
			mu.Lock()
			order = append(order, caller)
			mu.Unlock()
		}
		return nil
	})
	if turns := len(slices.Compact(order)); turns < queries/4 {
		t.Fatalf("the slot changed hands %d times in %d queries", turns, 2*queries)
	}
}

func TestAStatementIsCompiledOnceAfterAnalyze(t *testing.T) {
	db, spy := openWithSpy(t, litepace.Options{Readers: 1}, items+`; CREATE TABLE orders(item, state); CREATE INDEX by_state ON orders(state);
		INSERT INTO items SELECT value, value FROM generate_series(1, 500); INSERT INTO orders SELECT id, id % 50 FROM items; ANALYZE`)
	const join = "SELECT count(*) FROM orders JOIN items ON id = item WHERE state = ?"
	for state := range 20 {
		equal(t, get[int](t, db, join, state+2), 10) // SQLite plans for 0 and 1 apart
	}
	equal(t, [2]int{spy.runs[join], spy.compiles[join]}, [2]int{20, 0})
}

func TestMaintainReadsOnlyTheRowsThatItCouldHaveOrphaned(t *testing.T) {
	const children = 400000
	const schema = `CREATE TABLE IF NOT EXISTS parent(id INTEGER PRIMARY KEY, note); CREATE TABLE IF NOT EXISTS child(parent REFERENCES parent, note)`
	db, spy := openWithSpy(t, litepace.Options{}, schema+"; INSERT INTO parent VALUES (1, '')")
	exec(t, db, "INSERT INTO child SELECT 1, '' FROM generate_series(1, ?)", children)
	spy.reset()
	migrate(t, db, "SELECT 1")
	idle := spy.polls.Load()
	for script, readsAll := range map[string]bool{
		schema: false,
		"CREATE TABLE other(parent REFERENCES parent)":                       false,
		"ALTER TABLE child ADD COLUMN a; ALTER TABLE parent ADD COLUMN a":    false,
		"INSERT INTO child(parent) VALUES (1); UPDATE parent SET note = 'x'": false,
		"UPDATE child SET parent = 1 WHERE rowid = 5":                        false,
		"INSERT INTO parent(id) VALUES (2); DELETE FROM parent WHERE id = 2": true,
	} {
		spy.reset()
		migrate(t, db, script)
		if polls := spy.polls.Load(); polls > idle+300 != readsAll {
			t.Errorf("%d polls, against %d for an empty script, in %s", polls, idle, script)
		}
	}
}

func TestADatabaseWorksInsideASynctestBubbleBesideOneOutside(t *testing.T) {
	use := func(t *testing.T) {
		db := openAt(t, tempPath(t), withCall(litepace.Options{Readers: 1}, func() { time.Sleep(time.Microsecond) }), items)
		parallel(t, 8, func(i int) error {
			return errors.Join(inserts(db, fmt.Sprint(i))(), errorOf(litepace.Get[int](t.Context(), db, "SELECT call()")))
		})
	}
	use(t)
	synctest.Test(t, use)
	use(t)
}
