package doctor

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace"
)

// oldPatient is a file that an application made with functions and a collation of its own.
func oldPatient(t *testing.T, sql string) *patient {
	p := newPatient(t, "")
	p.with(func(conn *sqlite3.Conn) error {
		_, err := conn.Config(sqlite3.DBCONFIG_DQS_DDL, true)
		return errors.Join(err, conn.CreateCollation("ours", bytes.Compare),
			conn.CreateFunction("slug", 1, sqlite3.DETERMINISTIC, func(sqlite3.Context, ...sqlite3.Value) {}), conn.Exec(sql))
	})
	return p
}

func storedTable(name, module string) string {
	return "PRAGMA writable_schema = on; INSERT INTO sqlite_schema VALUES ('table', '" + name + "', '" + name +
		"', 0, 'CREATE VIRTUAL TABLE " + name + " USING " + module + "');"
}

func TestEachThingThatWouldFailIsNamed(t *testing.T) {
	const table = "CREATE TABLE t (a TEXT, b TEXT AS (a || a)) STRICT; CREATE TABLE log (what TEXT) STRICT;"
	for name, c := range map[string]struct {
		sql, fails string
		wants      []string
	}{
		"default": {"CREATE TABLE d (id TEXT DEFAULT (new_id()), word TEXT DEFAULT plain) STRICT", "INSERT INTO d DEFAULT VALUES",
			[]string{"missing-function: table d needs the function new_id"}},
		"index": {"CREATE INDEX i ON t (slug(a), a COLLATE ours)", "INSERT INTO t VALUES ('')",
			[]string{"missing-collation: index i needs the collation ours", "missing-function: index i needs the function slug"}},
		"column": {"CREATE TABLE c (a TEXT COLLATE OURS) STRICT; CREATE INDEX i ON c (a)", "INSERT INTO c VALUES ('')",
			[]string{"missing-collation: table c", "missing-collation: index i"}},
		"views": {"CREATE VIEW outer_view AS SELECT * FROM v; CREATE VIEW v AS SELECT one(a), two(a) FROM t", "SELECT * FROM outer_view",
			[]string{"missing-function: view outer_view", "missing-function: view outer_view", "missing-function: view v needs the function one", "missing-function: view v needs the function two"}},
		"aggregate": {"CREATE VIEW v AS SELECT middle(a) OVER () FROM t", "SELECT * FROM v", []string{"missing-function: view v needs the function middle"}},
		"triggers": {`CREATE TRIGGER fine AFTER UPDATE ON t BEGIN INSERT INTO log(what) VALUES (new.b); END;
			CREATE TRIGGER u AFTER UPDATE OF a ON t BEGIN SELECT notify(); END; CREATE TRIGGER d DELETE ON t WHEN slug(old.a) BEGIN SELECT 1; END;
			CREATE VIEW v AS SELECT a FROM t; CREATE TRIGGER also_fine AFTER INSERT ON log BEGIN INSERT INTO v VALUES (1); END;
			CREATE TRIGGER i INSTEAD OF INSERT ON v BEGIN SELECT notify(); END`, "UPDATE t SET a = ''",
			[]string{"missing-function: trigger u needs the function notify", "missing-function: trigger d", "missing-function: trigger i"}},
		"broken": {"CREATE VIEW v AS SELECT * FROM gone; CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT new.lost; END", "INSERT INTO t VALUES ('')",
			[]string{"does-not-compile: view v does not compile: no such table: main.gone", "does-not-compile: trigger g does not compile: no such column: new.lost"}},
		"fts4": {`CREATE VIEW v AS SELECT docid, offsets(notes), slug(body) FROM notes WHERE notes MATCH 'a';
			CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO notes VALUES (new.a); END;` + storedTable("notes", "fts4(body, tokenize=porter)"), "INSERT INTO t VALUES ('')",
			[]string{"missing-module: table notes needs the module fts4 (FTS4)", "missing-module: view v", "missing-module: trigger g", "missing-function: view v needs the function slug"}},
		"extension": {"CREATE VIEW v AS SELECT distance FROM near;" + storedTable("near", "vec0(e float[2])"), "SELECT * FROM v",
			[]string{"missing-module: table near needs the module vec0", "missing-module: view v"}},
		"quotes": {`CREATE TABLE "q" ("s" TEXT CHECK ("s" IN ("new", "done"))) STRICT; CREATE INDEX i ON t (a) WHERE a = "x";
			CREATE VIEW v AS SELECT "due" AS "label"; CREATE VIEW fine AS SELECT "label" FROM "v";
			CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO log VALUES ("added"); END`, `SELECT * FROM q WHERE s = "new"`,
			[]string{`double-quoted-text: table q has text in double quotes, such as "new"`, "double-quoted-text: index i", "double-quoted-text: view v", "double-quoted-text: trigger g"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := oldPatient(t, table+c.sql)
			p.wantFindings(c.wants...)
			if _, err := p.open().Exec(t.Context(), c.fails); err == nil {
				t.Errorf("Litepace runs %s", c.fails)
			}
		})
	}
}

func (p *patient) open() *litepace.DB {
	db, err := litepace.Open(p.Context(), p.path, litepace.Options{})
	p.must(err)
	p.Cleanup(func() { p.must(db.Close()) })
	return db
}

func TestTheReportSaysWhichEngine(t *testing.T) {
	const search = "CREATE VIRTUAL TABLE s USING fts5(a); CREATE VIEW v AS SELECT sqrt(2);"
	const regexp = "CREATE VIEW r AS SELECT 'a' REGEXP 'b';"
	for sql, want := range map[string]string{
		search:                                 "the default, or the C engine, built with -tags sqlite_fts5,sqlite_math_functions.",
		search + storedTable("old", "fts3(a)"): "Use the C engine, built with -tags sqlite_fts5,sqlite_math_functions.",
		regexp:                                 "the default. - The C engine lacks the function regexp: view r",
		regexp + storedTable("old", "fts3(a)"): "Neither engine has all",
	} {
		if text := newPatient(t, sql).examine().Text(); !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestAWorkloadsStatementsAreCompiledToo(t *testing.T) {
	withStatements(t, shop, "SELECT slug(email) FROM users WHERE id = ?", `SELECT 1 FROM users WHERE id = ? AND city = "Oslo"`).
		wantFindings("missing-function: op needs the function slug", `double-quoted-text: op has text in double quotes, such as "Oslo"`)
}

func TestTimesThatOnlyMattnReads(t *testing.T) {
	p := newPatient(t, `CREATE TABLE t (a DATETIME, b timestamp, c DATETIME, fine DATE, created_at INTEGER);
		INSERT INTO t VALUES (0, '', '2024-03-01 14:00:00.5+03:00', '2024-03-01', 1709294400)`)
	p.Checks = []string{"integer-times", "unreadable-times", "local-times"}
	report := p.wantFindings("integer-times: t.a is declared DATETIME and holds integers (1 row)", "unreadable-times: t.b", "local-times: t.c holds times in the zone +03:00")
	p.exec(report.Script(true))
	p.wantRows("SELECT c FROM t", "2024-03-01 11:00:00.500000000Z")
	db := p.open()
	for column, readable := range map[string]bool{"a": false, "b": false, "c": true, "fine": true} {
		if _, err := litepace.Get[time.Time](t.Context(), db, "SELECT "+column+" FROM t"); (err == nil) != readable {
			t.Errorf("%s: %v", column, err)
		}
	}
}

func TestTimesThatSortRightlyRaiseNoAlarm(t *testing.T) {
	for values, mixed := range map[string]bool{
		"('2016-07-04'), ('2016-07-04 10:00:00'), ('2016-07-04 10:01')":                                false,
		"('2016-07-04'), ('2016-07-04T10:00:00Z')":                                                     false,
		"('2016-07-04 10:00:00'), ('2016-07-04 10:00:00.5+00:00'), ('2016-07-04 10:00:01.000000000Z')": false,
		"('2016-07-04'), ('2016-07-04T10:00:00'), ('2016-07-04 11:00:00')":                             true,
		"('2016-07-04 10:00:00Z'), ('2016-07-04 10:00:00.5')":                                          true,
		"('2016-07-04 10:00:00+02:00'), ('2016-07-04 09:00:00')":                                       true,
	} {
		if report := newPatient(t, "CREATE TABLE t (at TEXT) STRICT; INSERT INTO t VALUES "+values).examine(); (len(report.Findings) > 0) != mixed {
			t.Errorf("%s:\n%s", values, report.Text())
		}
	}
}

func TestTheDefaultScriptBreaksNoApplication(t *testing.T) {
	p := newPatient(t, `CREATE TABLE p (code TEXT, at DATETIME, n INT); CREATE INDEX one ON p (at); CREATE INDEX two ON p (at, n);
		CREATE TABLE c (code TEXT REFERENCES p (code), n INT); CREATE INDEX narrow ON c (n); CREATE TABLE notes (body BLOB);
		INSERT INTO p VALUES ('a', '2024-03-01 12:00:00', 1);
		INSERT INTO notes SELECT zeroblob(1000) FROM `+thousand+`; DELETE FROM notes WHERE rowid < 1000`)
	p.Statements = []Statement{{"op", "SELECT * FROM c WHERE n = ? ORDER BY code"}, {"op", "SELECT * FROM p WHERE code = ?"}}
	p.exec(p.examine().Script(false))
	p.wantRows("SELECT name FROM sqlite_schema WHERE type = 'index' ORDER BY 1", "c_code_idx|c_n_code_idx|narrow|one|p_code_idx_2|two")
	p.wantRows("SELECT rowid FROM notes", "1000")
	p.exec("INSERT INTO p VALUES ('a', NULL, 'not a number')")
	var at time.Time
	p.must(p.open().SQL().QueryRow("SELECT at FROM p INDEXED BY one WHERE at > ''").Scan(&at))
}
