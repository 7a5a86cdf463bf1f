package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine/enginetest"
	"github.com/litepace/litepace/internal/engine/testengine"
)

// oldFile returns a file that another program has made.
func oldFile(t *testing.T, script string) string {
	path := tempPath(t)
	c := enginetest.Open(t, testengine.Engine, enginetest.File(path))
	c.Run(script)
	must(t, c.Close())
	return path
}

func TestAStoredSchemaMayHoldTextInDoubleQuotes(t *testing.T) {
	path := oldFile(t, `CREATE TABLE jobs(state CHECK (state IN ("new", "done")), "a ""b`+"`"+`"); CREATE TABLE log(what);
		CREATE INDEX fresh ON jobs(state) WHERE state = "new"; CREATE VIEW todo AS SELECT "due" AS label FROM jobs WHERE state = "new";
		CREATE TRIGGER note AFTER INSERT ON jobs BEGIN INSERT INTO log VALUES ("added"); END`)
	db := openAt(t, path, litepace.Options{}, `INSERT INTO "jobs"("state") VALUES ('new'); ALTER TABLE log RENAME TO history`)
	exec(t, db, "VACUUM")
	backup := tempPath(t)
	must(t, db.Backup(t.Context(), backup))
	for _, db := range []*DB{db, openAt(t, backup, litepace.Options{Mode: litepace.Memory}, "")} {
		equal(t, get[string](t, db, `SELECT "label" || "what" || ifnull("a ""b`+"`"+`", '"') FROM todo, history, jobs`), `dueadded"`)
		is(t, errorOf(db.Exec(t.Context(), "INSERT INTO jobs(state) VALUES ('odd')")), litepace.ErrConstraint)
		for _, query := range []string{`SELECT "lable" FROM todo`, `DELETE FROM jobs WHERE "lable" <> ''`, `CREATE TABLE t(a CHECK (a <> "lable"))`} {
			mentions(t, errorOf(db.Exec(t.Context(), query)), `no such column: "lable"`)
		}
	}
}

func TestAnFTS4TableWorksOrCanBeDropped(t *testing.T) {
	db := openAt(t, oldFile(t, `CREATE TABLE notes_content(docid INTEGER PRIMARY KEY, c0body); CREATE TABLE notes_segments(blockid INTEGER PRIMARY KEY, block BLOB);
		CREATE TABLE notes_segdir(level, idx, start_block, leaves_end_block, end_block, root, PRIMARY KEY(level, idx));
		CREATE TABLE notes_docsize(docid INTEGER PRIMARY KEY, size); CREATE TABLE notes_stat(id INTEGER PRIMARY KEY, value);
		PRAGMA writable_schema = 1;
		INSERT INTO sqlite_schema VALUES ('table', 'notes', 'notes', 0, 'CREATE VIRTUAL TABLE notes USING fts4(body TEXT, tokenize=porter)')`), litepace.Options{}, "")
	for _, query := range []string{"INSERT INTO notes(body) VALUES ('milk')", "SELECT body FROM notes WHERE notes MATCH 'milk'", "CREATE VIRTUAL TABLE t USING fts3; DROP TABLE t"} {
		if _, err := db.Exec(t.Context(), query); testengine.C {
			must(t, err)
		} else {
			mentions(t, err, "the C engine has it (see package native), or else drop the table")
		}
	}
	must(t, db.Backup(t.Context(), tempPath(t)))
	exec(t, db, "DROP TABLE notes")
	equal(t, get[int](t, db, "SELECT count(*) FROM sqlite_schema"), 0)
}

func TestASchemaMayUseSQLitesFeaturesAndInnocuousFunctions(t *testing.T) {
	options := litepace.Options{OnConnect: func(_ context.Context, c *litepace.Conn) error {
		call := func([]any) (any, error) { return 7, nil }
		return errors.Join(c.Define(litepace.Function{Name: "new_id", Innocuous: true, Call: call}), c.Define(litepace.Function{Name: "effect", Call: call}))
	}}
	db := openAt(t, tempPath(t), options, `CREATE VIRTUAL TABLE docs USING fts5(body); CREATE TABLE t(id DEFAULT (new_id()), other DEFAULT (effect()));
		CREATE VIEW best AS SELECT body, bm25(docs) < 0 FROM docs WHERE docs MATCH 'milk'; CREATE VIEW risky AS SELECT effect();
		CREATE TRIGGER copy AFTER INSERT ON t BEGIN INSERT INTO docs VALUES ('milk ' || new.id); END; INSERT INTO t(other) VALUES (effect())`)
	equal(t, get[[]any](t, db, "SELECT * FROM best"), []any{"milk 7", int64(1)})
	for _, query := range []string{"SELECT * FROM risky", "INSERT INTO t DEFAULT VALUES"} {
		mentions(t, errorOf(db.Exec(t.Context(), query)), "unsafe use of effect()")
	}
}

func TestACollationServesIndexesAndBackups(t *testing.T) {
	options := litepace.Options{OnConnect: func(_ context.Context, c *litepace.Conn) error {
		return c.DefineCollation("length", func(a, b string) int {
			if a == "bang" || b == "bang" {
				panic("bang")
			}
			return (len(a) - len(b)) << (strconv.IntSize / 2) // only its sign counts
		})
	}}
	db := openAt(t, tempPath(t), options, "CREATE TABLE t(a UNIQUE COLLATE length); INSERT INTO t VALUES ('bb'), ('c'), ('aaa')")
	is(t, errorOf(db.Exec(t.Context(), "INSERT INTO t VALUES ('zz')")), litepace.ErrUnique)
	mentions(t, errorOf(db.Exec(t.Context(), "INSERT INTO t VALUES ('bang')")), "bang")
	backup := tempPath(t)
	must(t, db.Backup(t.Context(), backup))
	equal(t, get[string](t, openAt(t, backup, options, ""), "SELECT group_concat(a ORDER BY a) FROM t"), "c,bb,aaa")
}

type joined []string

func (j *joined) Step(args []any) error { *j = append(*j, args[0].(string)); return nil }
func (j *joined) Value() (any, error)   { return strings.Join(*j, ""), nil }

type moving struct{ joined }

func (m *moving) Inverse([]any) error { m.joined = m.joined[1:]; return nil }

func TestAnAggregateWithAnInverseIsAWindowFunction(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{OnConnect: func(_ context.Context, c *litepace.Conn) error {
		return errors.Join(c.DefineAggregate(litepace.Aggregate{Name: "joined", Args: 1, New: func() litepace.Accumulator { return new(joined) }}),
			c.DefineAggregate(litepace.Aggregate{Name: "moving", Args: 1, New: func() litepace.Accumulator { return new(moving) }}))
	}}, "CREATE TABLE t(k, a); INSERT INTO t VALUES (1, 'a'), (1, 'b'), (2, 'c')")
	for query, want := range map[string]string{
		"joined(a) FROM t GROUP BY k":                         "[ab c] <nil>",
		"joined(a) FROM t WHERE 0":                            "[] <nil>",
		"joined(a) OVER (ORDER BY a) FROM t":                  "[a ab abc] <nil>",
		"moving(a) OVER (ORDER BY a ROWS 1 PRECEDING) FROM t": "[a ab bc] <nil>",
		"joined(a) OVER (ORDER BY a ROWS 1 PRECEDING) FROM t": "the method Inverse",
		"joined(a), joined(iif(k = 2, k, a)) FROM t":          "function joined: panic",
	} {
		if got := fmt.Sprint(litepace.Select[string](t.Context(), db, "SELECT "+query)); !strings.Contains(got, want) {
			t.Errorf("%s: %s", query, got)
		}
	}
}

func TestOneScriptOfMaintainMayAttachWriteAndDetach(t *testing.T) {
	other := tempPath(t)
	must(t, open(t, "").Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
		return errorOf(std.ExecContext(ctx, "ATTACH ? AS n; CREATE TABLE n.t AS SELECT 5; DETACH n", other))
	}))
	equal(t, get[int](t, openAt(t, other, litepace.Options{}, ""), "SELECT * FROM t"), 5)
}

func TestTheDriverOfAHandleOpensOnlyItsFile(t *testing.T) {
	path := tempPath(t)
	driver := openAt(t, path, litepace.Options{}, "").SQL().Driver()
	must(t, errors.Join(errorOf(driver.Open("")), errorOf(driver.Open("file:"+path+"?_fk=1"))))
	err := errorOf(driver.Open("other.db?_key=secret"))
	mentions(t, err, "litepace/stdlib")
	equal(t, strings.Contains(err.Error(), "secret"), false)
}

// The bubble would not end if the handle's goroutine were left.
func TestOnlyOurClosedHandleMatchesErrClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, foreign := open(t, ""), sql.OpenDB(nil)
		must(t, errors.Join(db.SQL().Ping(), db.Close(), foreign.Close()))
		for _, err := range []error{db.SQL().Ping(), errorOf(db.SQL().Begin()), errorOf(db.SQL().Exec("SELECT 1")), errorOf(db.SQL().Prepare("SELECT 1"))} {
			is(t, err, litepace.ErrClosed)
		}
		equal(t, errors.Is(foreign.Ping(), litepace.ErrClosed), false)
	})
}
