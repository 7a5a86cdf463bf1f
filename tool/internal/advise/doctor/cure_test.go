package doctor

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

func TestFileFindings(t *testing.T) {
	newPatient(t, `PRAGMA journal_mode = delete;
		CREATE TABLE t (n INT PRIMARY KEY, b BLOB) STRICT;
		INSERT INTO t SELECT i, zeroblob(1000) FROM `+thousand+`; DELETE FROM t WHERE n > 200;`,
	).cure("missing-statistics", "free-pages: 7", "journal-mode")

	newPatient(t, `CREATE TABLE t (n INT PRIMARY KEY) STRICT; INSERT INTO t VALUES (0); ANALYZE;
		INSERT INTO t SELECT i FROM `+thousand).cure("missing-statistics")
}

func TestOversizedWAL(t *testing.T) {
	p := newPatient(t, "CREATE TABLE t (n INT) STRICT")
	p.with(func(server *sqlite3.Conn) error {
		p.must(server.Exec("INSERT INTO t VALUES (1)"))
		p.must(os.Truncate(p.path+"-wal", maxWALBytes+1)) // as a WAL that was once that long stays
		p.cure("oversized-wal: the WAL has grown to 64 MiB")
		return nil
	})
}

func TestNetworkFileSystem(t *testing.T) {
	for _, wal := range []bool{true, false} {
		e := &exam{network: "NFS", file: userdb.File{Bytes: 1, WALMode: wal}}
		if e.networkFileSystem() != nil || e.journalMode() != nil || len(e.Findings) != 1 || (e.Findings[0].SQL != "") != wal {
			t.Errorf("WAL mode %v: %+v", wal, e.Findings)
		}
	}
}

func TestCorruption(t *testing.T) {
	const data = `CREATE TABLE t (name TEXT) STRICT; CREATE INDEX "by name" ON t (name);
		INSERT INTO t SELECT 'name ' || i FROM ` + thousand + `; ANALYZE; VACUUM;`
	damage := func(t *testing.T, sql string, change func(file []byte) []byte) *patient {
		p := newPatient(t, sql)
		file, err := os.ReadFile(p.path)
		p.must(err)
		p.must(os.WriteFile(p.path, change(file), 0o666))
		return p
	}
	for name, change := range map[string]func([]byte) []byte{
		"cut short":    func(file []byte) []byte { return file[:len(file)/2] },
		"only a start": func(file []byte) []byte { return file[:40] },
		"page size":    func(file []byte) []byte { file[16] = 3; return file },
		"schema": func(file []byte) []byte {
			return bytes.ReplaceAll(file, []byte("CREATE TABLE t"), []byte("CREATE TUBLE t"))
		},
		"zeroed page": func(file []byte) []byte { clear(file[4096:8192]); return file },
	} {
		t.Run(name, func(t *testing.T) {
			if report := damage(t, data, change).wantFindings("corruption"); !report.Damaged() || report.Findings[0].SQL != "" {
				t.Error(report.Text())
			}
		})
	}
	damage(t, data, func(file []byte) []byte { file[bytes.LastIndex(file, []byte("name 999"))+7] = 'x'; return file }).cure("corruption: row ")
	newPatient(t, `CREATE VIRTUAL TABLE "a b" USING fts5(body); INSERT INTO "a b" VALUES ('one'); UPDATE "a b_content" SET c0 = 'two'`).cure("corruption")
}

func TestViolations(t *testing.T) {
	p := newPatient(t, `
		CREATE TABLE users (id INTEGER PRIMARY KEY, boss INT REFERENCES users, age INT CHECK (age >= 0)) STRICT;
		CREATE TABLE parent (id INTEGER PRIMARY KEY, "user id" INT NOT NULL REFERENCES users) STRICT;
		CREATE TABLE "order" (parent INT NOT NULL REFERENCES parent) STRICT;
		PRAGMA ignore_check_constraints = on;
		INSERT INTO users VALUES (1, NULL, 30), (2, 9, NULL), (3, 1, -1);
		INSERT INTO parent VALUES (1, 1), (2, 8), (3, 8); INSERT INTO "order" VALUES (1), (2);`)
	p.cure("check-violation: users has 1 row",
		`foreign-key-violation: parent ("user id") has 2 rows with no parent in users`, "foreign-key-violation: users (boss) has 1 row",
		`unindexed-foreign-key: "order" (parent)`, "unindexed-foreign-key: parent", "unindexed-foreign-key: users (boss)")
	p.wantRows(`SELECT id || ':' || quote(boss) FROM users UNION ALL SELECT id FROM parent UNION ALL SELECT * FROM "order" ORDER BY 1`, "1|1|1:NULL|2:NULL")
}

func TestBrokenForeignKeys(t *testing.T) {
	newPatient(t, `
		CREATE TABLE p (id INTEGER PRIMARY KEY, code TEXT COLLATE NOCASE) STRICT; CREATE INDEX p_code ON p (code);
		CREATE TABLE c (code TEXT REFERENCES p (code), id INT UNIQUE REFERENCES p) STRICT; CREATE INDEX c_code ON c (code);
		INSERT INTO c VALUES (NULL, 5);`,
	).cure("foreign-key-violation: c (id)", "broken-foreign-key: c (code) refers to p (code), which is not unique", "unindexed-foreign-key: c (code)")

	newPatient(t, `CREATE TABLE p (n INT) STRICT; CREATE TABLE c (a INT REFERENCES gone, b INT REFERENCES p) STRICT`).
		wantFindings("broken-foreign-key: c (a) refers to gone", "broken-foreign-key: c (b) refers to a key that p does not have")
}

func TestRedundantIndexes(t *testing.T) {
	p := newPatient(t, `
		CREATE TABLE t (id INTEGER PRIMARY KEY, a TEXT, b TEXT, c TEXT UNIQUE) STRICT;
		CREATE INDEX a ON t (a DESC); CREATE INDEX ab ON t (a, b); CREATE INDEX twin ON t (A, [b]);
		CREATE INDEX id ON t (id); CREATE UNIQUE INDEX c ON t (c);
		CREATE INDEX e1 ON t (lower(a)) WHERE b > 'x'; CREATE INDEX e2 ON t (LOWER( "a" ), b) WHERE B>'x';`)
	p.cure("redundant-index: a on t is covered by ab", "redundant-index: twin", "redundant-index: id", "redundant-index: c", "redundant-index: e1")
	p.wantRows("SELECT name FROM sqlite_schema WHERE type = 'index' ORDER BY 1", "ab|e2|sqlite_autoindex_t_1")
}

func TestMixedTypes(t *testing.T) {
	p := newPatient(t, `
		CREATE TABLE t (n INTEGER, cents INT NOT NULL, price DECIMAL(5, 2), name TEXT, code STRING, loose, doc JSON);
		INSERT INTO t VALUES (1, 1, 1, 'a', 'a', 1, '{}'), ('n/a', '2 EUR', 2.5, x'62', '7', '2', '1'), (2.6, 3, NULL, 'c', 'c', 3, '[]');`)
	wants := []string{"mixed-types: t.n holds values of type integer (1 row), real (1 row) and text (1 row)",
		"mixed-types: t.cents", "mixed-types: t.name", "mixed-types: t.code", "mixed-types: t.loose", "not-strict"}
	p.cure(wants...)
	p.wantRows("SELECT concat_ws(' ', quote(n), cents, quote(price), quote(name), quote(code), quote(loose), doc) FROM t",
		"1 1 1.0 'a' 'a' 1 {}|NULL 2 2.5 'b' '7' 2 1|3 3 NULL 'c' 'c' 3 []")
}

func TestMixedTimes(t *testing.T) {
	p := newPatient(t, `
		CREATE TABLE texts (zone TEXT) STRICT;
		INSERT INTO texts VALUES ('2024-03-01 12:00:00'), ('2024-03-01T12:00:00.5Z'), ('2024-03-01 14:00:00.123456789+02:00'),
			('2024-03-01 06:30:00.25 -0530 IST m=+0.001'), ('2024-03-01'), ('2024-03-01T12:00'), ('1709294400'), (NULL), ('');
		CREATE TABLE numbers (created_at INTEGER);
		INSERT INTO numbers VALUES (1709294400123), (1709294400124), (1709294400), (1709294400123456789), ('2024-03-01 13:00:00.5+01:00'), (2460371.25), (0);`)
	p.cure("mixed-time-formats: numbers.created_at holds times as Unix milliseconds (2 rows)", "mixed-time-formats: texts.zone", "not-strict")
	const noon = "2024-03-01 12:00:00."
	p.wantRows("SELECT * FROM texts", noon+"000000000Z|"+noon+"500000000Z|"+noon+"123456789Z|"+noon+"250000000Z|2024-03-01|"+
		noon+"000000000Z|"+noon+"000000000Z||")
	p.wantRows("SELECT * FROM numbers", "1709294400123|1709294400124|1709294400000|1709294400123|1709294400500|1709316000000|0")

	newPatient(t, "CREATE TABLE t (at TEXT) STRICT; INSERT INTO t VALUES ('2024-03-01'), ('03/01/2024')").
		wantFindings("mixed-time-formats: t.at holds times as YYYY-MM-DD (1 row) and another notation")
}

const looseSchema = `
	CREATE TABLE "odd ""name""; --" (
		[key] BIGINT PRIMARY KEY, -- not the rowid
		'a, b' VARCHAR(10, 2)NOT NULL DEFAULT 'x)' COLLATE NOCASE,
		untyped, at DATETIME CHECK (at > '2000'), twice AS ("key" * 2) STORED
	);
	INSERT INTO "odd ""name""; --" (rowid, key, at) VALUES (7, 1, '2024-01-02');
	CREATE TABLE p (id INTEGER PRIMARY KEY AUTOINCREMENT, name CHAR(5));
	CREATE TABLE c (p INTEGER REFERENCES p ON DELETE CASCADE, n INT, PRIMARY KEY (p, n)) WITHOUT ROWID;
	INSERT INTO p VALUES (1, 'a'), (50, 'b'); DELETE FROM p WHERE id = 50; INSERT INTO c VALUES (1, 1);
	CREATE VIEW v AS SELECT name FROM p;
	CREATE TRIGGER born AFTER INSERT ON P BEGIN INSERT INTO c VALUES (new.id, 0); END;
	CREATE INDEX p_name ON p (name) -- last`

func TestRebuildKeepsEverything(t *testing.T) {
	p := newPatient(t, looseSchema)
	p.cure("not-strict: c", `not-strict: "odd`, "not-strict: p")
	p.exec("INSERT INTO p (name) VALUES ('c')")
	p.wantRows("SELECT p || ':' || n FROM c", "1:1|51:0")
	p.wantRows("SELECT * FROM v ORDER BY 1", "a|c")
	p.wantRows(`SELECT concat_ws(' ', rowid, key, twice, at) FROM "odd ""name""; --" WHERE "a, b" = 'X)'`, "7 1 2 2024-01-02")
	p.wantRows("SELECT name FROM pragma_index_list('p')", "p_name")
	p.exec("DELETE FROM p")
	p.wantRows("SELECT count(*) FROM c", "0")
}

func TestFailedRebuildLosesNothingInAShellThatGoesOn(t *testing.T) {
	const table = "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1);"
	script := newPatient(t, table).wantFindings("not-strict").Findings[0].SQL
	for _, script := range []string{script, strings.Replace(script, "STRICT", "UNKNOWN", 1)} {
		p := newPatient(t, table+"INSERT INTO t VALUES ('written since')")
		p.with(func(conn *sqlite3.Conn) error {
			for rest := script; rest != ""; {
				end := sqltext.AfterSemicolon(rest, 0)
				_, rest = conn.Exec(rest[:end]), rest[end:]
			}
			return nil
		})
		p.wantRows("SELECT n FROM t", "1|written since")
	}
}

func TestScriptLeavesOutWhatChangesData(t *testing.T) {
	p := newPatient(t, "CREATE TABLE \"t\nDROP TABLE t\" (n INTEGER); INSERT INTO \"t\nDROP TABLE t\" VALUES (1), ('x')")
	if script := p.wantFindings("mixed-types", "not-strict").Script(false); !sqltext.Empty(script) {
		t.Error(script)
	}
}
