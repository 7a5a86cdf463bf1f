package doctor

import (
	"os"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func TestHealthyDatabasesGetNoFindings(t *testing.T) {
	for name, sql := range map[string]string{
		"no tables": "",
		"virtual tables": `
			CREATE TABLE docs (id INTEGER PRIMARY KEY, body TEXT) STRICT;
			INSERT INTO docs SELECT i, 'word' || i FROM ` + thousand + `;
			CREATE VIRTUAL TABLE search USING fts5(body, content=docs, content_rowid=id);
			INSERT INTO search(search) VALUES ('rebuild');
			CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('a'), (1);
			CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes SELECT i, i, i + 1 FROM ` + thousand + `;
			CREATE VIEW found AS SELECT * FROM search;
			CREATE TABLE _litestream_seq (id INTEGER PRIMARY KEY, seq INTEGER);`,
		"indexed keys": `
			CREATE TABLE p (id INTEGER PRIMARY KEY AUTOINCREMENT, code TEXT COLLATE NOCASE UNIQUE, a INT, b INT, UNIQUE (a, b)) STRICT;
			CREATE TABLE by_rowid (id INTEGER PRIMARY KEY REFERENCES P) STRICT;
			CREATE TABLE by_key (p INT REFERENCES p (ID), n INT, PRIMARY KEY (p, n)) STRICT, WITHOUT ROWID;
			CREATE TABLE c (p INT REFERENCES p, code TEXT REFERENCES p (code), a INT, b INT, FOREIGN KEY (a, b) REFERENCES p (a, b)) STRICT;
			CREATE INDEX c_p ON c (p) WHERE p IS NOT NULL;
			CREATE INDEX c_code ON c (code COLLATE nocase);
			CREATE INDEX c_ba ON c (b DESC, a, p);
			INSERT INTO p VALUES (1, 'abc', 1, 2); INSERT INTO c VALUES (NULL, 'ABC', 7, NULL);
			INSERT INTO by_key SELECT 1, i FROM ` + thousand + `; ANALYZE;`,
		"indexes that only look alike": `
			CREATE TABLE t (a TEXT, b TEXT, c TEXT, g TEXT AS (a || b)) STRICT;
			CREATE INDEX ab ON t (a, b); CREATE INDEX ba ON t (b, a); CREATE INDEX ab_desc ON t (a, b DESC);
			CREATE UNIQUE INDEX a_unique ON t (a); CREATE INDEX a_nocase ON t (a COLLATE NOCASE);
			CREATE INDEX a_x ON t (a) WHERE c = 'x'; CREATE INDEX a_upper_x ON t (a) WHERE c = 'X';
			CREATE INDEX lower_a ON t (lower(a)); CREATE INDEX lower_b ON t (lower(b)); CREATE INDEX on_g ON t (g);
			CREATE INDEX named ON t (b); CREATE VIEW v AS SELECT * FROM t INDEXED BY named WHERE b = '';`,
		"values that only look mixed": `
			CREATE TABLE t (anything ANY, at TEXT, done_at INT, bytes INT, note TEXT, day TEXT CHECK (day > '2')) STRICT;
			INSERT INTO t VALUES (1, '2024-01-02 03:04:05+00:00', 0, 1700000000, '2024-01-02', NULL),
				('x', '2024-01-02 03:04:05.25+00:00', 1700000000, 1700000000000, '2024-01-02T03:04:05Z', '2024-01-02'),
				(x'00', '', NULL, 1700000000, 'call back', '2024-01-03');`,
	} {
		t.Run(name, func(t *testing.T) { newPatient(t, sql).cure() })
	}
}

func TestEmptyFileIsHealthy(t *testing.T) {
	p := newPatient(t, "")
	p.must(os.Truncate(p.path, 0))
	p.wantFindings()
}

func TestWhatOnlyTheApplicationKnowsIsNamedAndIsNoDamage(t *testing.T) {
	p := newPatient(t, "")
	p.with(func(conn *sqlite3.Conn) error {
		p.must(conn.CreateCollation("backwards", func(a, b []byte) int { return strings.Compare(strings.ToLower(string(b)), strings.ToLower(string(a))) }))
		p.must(conn.CreateFunction("twice", 1, sqlite3.DETERMINISTIC, func(call sqlite3.Context, args ...sqlite3.Value) { call.ResultInt(2 * args[0].Int()) }))
		return conn.Exec(`
			CREATE TABLE p (name TEXT COLLATE backwards PRIMARY KEY) STRICT, WITHOUT ROWID; INSERT INTO p VALUES ('a'), ('b'), ('c');
			CREATE TABLE c (name TEXT COLLATE backwards UNIQUE REFERENCES p) STRICT; INSERT INTO c VALUES ('A');
			CREATE TABLE f (n INT CHECK (twice(n) > 0), g INT AS (twice(n))) STRICT; CREATE INDEX f_twice ON f (twice(n)); INSERT INTO f VALUES (1);
			CREATE TABLE plain (n INT PRIMARY KEY) STRICT;
			CREATE TABLE old_segdir (level, idx); CREATE TABLE words_data (id, block);
			CREATE VIRTUAL TABLE tokens USING fts5(body, tokenize = ascii); INSERT INTO tokens VALUES ('x');
			PRAGMA writable_schema = on;
			UPDATE sqlite_schema SET sql = replace(sql, 'ascii', 'ours') WHERE name = 'tokens';
			INSERT INTO sqlite_schema VALUES ('table', 'old', 'old', 0, 'CREATE VIRTUAL TABLE old USING fts4(body)'),
				('table', 'words', 'words', 0, 'CREATE VIRTUAL TABLE words USING ours(body)');`)
	})
	report := p.wantFindings("missing-module: table tokens needs the tokenizer ours", "missing-module: table old needs the module fts4",
		"missing-module: table words needs the module ours", "missing-collation: table p", "missing-collation: table c",
		"missing-function: table f needs the function twice", "missing-function: index f_twice")
	if skipped := strings.Join(report.Skipped, "\n"); !strings.Contains(skipped, "backwards") || !strings.Contains(skipped, "twice") {
		t.Errorf("skipped: %s", skipped)
	}
}
