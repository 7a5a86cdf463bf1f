package enginetest

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

const (
	plainError = 1 // SQLITE_ERROR
	forever    = "WITH RECURSIVE forever(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM forever) "
)

func args(values ...value.Value) *value.Args { return &value.Args{Values: values} }

func testPrepare(t *testing.T, e engine.Engine) {
	c := Open(t, e, NewFile(t))
	c.Run("CREATE TABLE t(a Money, b)")
	var actions []engine.Action
	stmt, tail, err := c.Prepare("INSERT INTO t VALUES (?, :b) RETURNING a AS x; SELECT 2", func(action engine.Action, _, _, _, _ string) engine.Verdict {
		actions = append(actions, action)
		return engine.Allow
	})
	must(t, err)
	equal(t, fmt.Sprintf("%q %v %q %v", tail, actions, stmt.Params(), stmt.ReadOnly()), fmt.Sprintf(`" SELECT 2" [%v] ["" ":b"] false`, engine.Insert))
	equal(t, fmt.Sprint(c.Stmt("SELECT a, b + 1 AS c FROM t").Columns()), "[{a Money MONEY} {c  }]")

	_, _, err = c.Prepare("DELETE FROM t", func(engine.Action, string, string, string, string) engine.Verdict { return engine.Deny })
	fails(t, err, dberr.Auth, "not authorized")
	stmt, _, err = c.Prepare("-- nothing", nil)
	equal(t, stmt == nil && err == nil, true)
	fails(t, errorOf(c.Try("SELEC 1")), plainError, "syntax error")
}

func testValues(t *testing.T, e engine.Engine) {
	c := Open(t, e, NewFile(t))
	stmt := c.Stmt("SELECT ?")
	for _, v := range []value.Value{
		{}, value.Int(0), value.Int(math.MinInt64), value.Int(math.MinInt64), value.Float(-1.5), value.Float(math.Inf(1)),
		value.String(""), value.String("a\x00é\xff"), value.String(strings.Repeat("x", 1<<20+3)), value.Int(math.MinInt64),
		value.Borrow(value.Blob, nil), value.Borrow(value.Blob, []byte{0}), value.Borrow(value.Blob, make([]byte, 70001)),
	} {
		batch, err := stmt.Fetch(args(v), 1, true)
		must(t, err)
		equal(t, batch.Cells[0], v)
		must(t, stmt.Reset())
	}
}

func testBatches(t *testing.T, e engine.Engine) {
	c := Open(t, e, NewFile(t))
	for _, size := range []struct{ rows, columns, bytes int }{{10000, 1, 1}, {3000, 3, 100}, {5, 2, 40000}, {3, 2, 200000}, {3, 1999, 50}} {
		got := c.Run("SELECT value"+strings.Repeat(", printf('%*d', ?2, value)", size.columns)+" FROM generate_series(1, ?1)",
			value.Int(int64(size.rows)), value.Int(int64(size.bytes)))
		want := make([]string, size.rows)
		for i := range want {
			want[i] = fmt.Sprint(i+1) + strings.Repeat(fmt.Sprintf("|%*d", size.bytes, i+1), size.columns)
		}
		equal(t, got, strings.Join(want, ";"))
	}
}

func testLimit(t *testing.T, e engine.Engine) {
	c, calls := Open(t, e, NewFile(t)), int64(0)
	must(t, c.Define(engine.Function{Name: "next", Call: func([]value.Value) (value.Value, error) {
		calls++
		return value.Int(calls), nil
	}}))
	stmt := c.Stmt(forever + "SELECT next() FROM forever")
	for _, last := range []bool{false, false, true} {
		before := calls
		batch, err := stmt.Fetch(args(), 1, last)
		must(t, err)
		equal(t, [2]int64{calls, batch.Cells[0].Int}, [2]int64{before + 1, before + 1})
	}
	must(t, stmt.Reset())
}

func testLateError(t *testing.T, e engine.Engine) {
	rows, err := Open(t, e, NewFile(t)).Try("SELECT json(iif(value = 3, '{', value)) FROM generate_series(1, 5)")
	equal(t, rows, "1;2")
	fails(t, err, plainError, "malformed JSON")
}

func testChange(t *testing.T, e engine.Engine) {
	c := Open(t, e, NewFile(t))
	c.Run("PRAGMA foreign_keys = 1; CREATE TABLE t(id INTEGER PRIMARY KEY, up REFERENCES t DEFERRABLE INITIALLY DEFERRED); BEGIN")
	var watched []int64
	c.WatchRows(func(_ string, rowID int64) { watched = append(watched, rowID) })
	change := func(sql string, readsID bool, want engine.Effect) {
		t.Helper()
		got, err := c.Stmt(sql).Change(args(), readsID)
		must(t, err)
		equal(t, got, want)
	}
	change("INSERT INTO t(id) VALUES (6), (7)", false, engine.Effect{Changes: 2, InsertID: 7})
	change("INSERT OR IGNORE INTO t(id) VALUES (7)", false, engine.Effect{})
	equal(t, c.ViolatesDeferredKeys(), false)
	change("UPDATE t SET up = last_insert_rowid() + 1 WHERE id = 6", true, engine.Effect{Changes: 1, InsertID: 7})
	equal(t, c.ViolatesDeferredKeys() && c.InTransaction(), true)
	equal(t, fmt.Sprint(c.Changes()), "1 3")
	equal(t, fmt.Sprint(watched), "[6 7 6]")
	equal(t, c.LastInsertID(), 7)
	c.SetLastInsertID(-3)
	equal(t, c.Run("SELECT last_insert_rowid(), max(up) FROM t; ROLLBACK"), "-3|8")
	equal(t, c.InTransaction(), false)
}

func testCompiles(t *testing.T, e engine.Engine) {
	c := Open(t, e, NewFile(t))
	c.Run("CREATE TABLE t(a); INSERT INTO t VALUES (1), (2), (3)")
	stmt := c.Stmt("SELECT * FROM t LIMIT ?")
	run := func(limit int64, want string) int {
		t.Helper()
		rows, err := fetchAll(stmt, args(value.Int(limit)))
		must(t, err)
		equal(t, strings.Join(rows, ";"), want)
		return stmt.Compiles()
	}
	equal(t, run(2, "1;2"), run(2, "1;2"))
	before := run(1, "1")
	c.Run("ALTER TABLE t ADD COLUMN b DEFAULT 'x'")
	equal(t, run(1, "1|x"), before+1)
	equal(t, len(stmt.Columns()), 2)
}

func testList(t *testing.T, e engine.Engine) {
	stmt := Open(t, e, NewFile(t)).Stmt("SELECT quote(value) FROM " + engine.ListTable + "(?)")
	for want, list := range map[string][]value.Value{
		"": nil, "1;NULL;'abc';0.5;X'00'": {value.Int(1), {}, value.String("abc"), value.Float(0.5), value.Borrow(value.Blob, []byte{0})},
	} {
		rows, err := fetchAll(stmt, &value.Args{Values: []value.Value{{Kind: value.List}}, Lists: [][]value.Value{list}})
		must(t, err)
		equal(t, strings.Join(rows, ";"), want)
	}
}

func testFunctions(t *testing.T, e engine.Engine) {
	c := Open(t, e, NewFile(t))
	must(t, c.Define(engine.Function{Name: "first", Arity: -1, Call: func(args []value.Value) (value.Value, error) {
		if args[0].Kind == value.Null {
			return value.Value{}, errors.New("no value")
		}
		return args[0], nil
	}}))
	c.Run("BEGIN; CREATE TABLE t(a); CREATE VIEW v AS SELECT first(1)")
	equal(t, c.Run("SELECT first(1, 2), first('a'), first(1.5), quote(first(x''))"), "1|a|1.5|X''")
	fails(t, errorOf(c.Try("INSERT INTO t VALUES (first(NULL))")), plainError, "function first: no value")
	fails(t, errorOf(c.Try("INSERT INTO t VALUES (first())")), plainError, "function first: panic")
	fails(t, errorOf(c.Try("SELECT * FROM v")), plainError, "unsafe use")
	equal(t, c.InTransaction(), true)
}

func testStop(t *testing.T, e engine.Engine) {
	config, patience := NewFile(t), math.MaxInt
	config.Stopped = func() bool {
		patience--
		return patience < 0
	}
	c := Open(t, e, config)
	stmt := c.Stmt(forever + "SELECT count(*) FROM forever")
	for _, patience = range []int{0, 20} {
		fails(t, errorOf(fetchAll(stmt, args())), dberr.Interrupt, "")
	}
	patience = math.MaxInt
	equal(t, c.Run("SELECT 1"), "1")
}

func testCollationPanic(t *testing.T, e engine.Engine) {
	config := NewFile(t)
	c := Open(t, e, config)
	must(t, c.DefineCollation("fragile", func(a, b string) int { return int(a[0]) - int(b[0]) }))
	c.Run("CREATE TABLE t(a COLLATE fragile); CREATE INDEX by_a ON t(a); INSERT INTO t VALUES ('a')")
	err := errorOf(c.Try("INSERT INTO t VALUES ('')"))
	equal(t, fatal(err) && strings.Contains(err.Error(), "index out of range"), true)
	c.Abandon()
	equal(t, Open(t, e, config).Run("SELECT max(rowid) FROM t NOT INDEXED"), "1")
}
