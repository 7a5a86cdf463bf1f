package dataset

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

const tables = `
	CREATE TABLE t(id INTEGER PRIMARY KEY, "say ""hi""" TEXT, at DATETIME);
	INSERT INTO t VALUES (1, 'hi', NULL), (2, NULL, NULL);
	CREATE TABLE replacing(id INTEGER PRIMARY KEY ON CONFLICT REPLACE);
	CREATE TABLE capped(id INTEGER PRIMARY KEY);
	CREATE TRIGGER cap AFTER INSERT ON capped BEGIN DELETE FROM capped WHERE id < new.id; END;
	-- a closing comment`

func buildData(t *testing.T, setup string, rows int64, seed uint64) *Dataset {
	t.Helper()
	data := plan.Data{Source: workload.Source{Setup: setup}, Rows: rows}
	d, err := Build(t.Context(), filepath.Join(t.TempDir(), "data.db"), data, seed)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// compile compiles one operation, given as TOML without its name.
func compile(t *testing.T, d *Dataset, operation string) (Compiled, error) {
	t.Helper()
	w, err := workload.Parse(strings.NewReader("setup = '-'\n[[operation]]\nname = 'op'\n"+operation), "w.toml")
	if err != nil {
		t.Fatal(err)
	}
	return d.Compile(t.Context(), []plan.Group{{Clients: 1, Operations: w.Operations}})
}

func TestSeedFixesTheData(t *testing.T) {
	file := func(seed uint64) []byte {
		d := buildData(t, "CREATE TABLE t(a, b); INSERT INTO t VALUES (random(), randomblob(:rows))", 20, seed)
		content, err := os.ReadFile(d.path)
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	if first := file(1); !bytes.Equal(first, file(1)) || bytes.Equal(first, file(2)) {
		t.Error("the file does not follow from the seed")
	}
}

func TestOnlyPlainInsertsAreAudited(t *testing.T) {
	d := buildData(t, tables, 0, 1)
	for sql, want := range map[string]string{
		"INSERT INTO T(id) VALUES (3); -- comment":                         "map[t:2]",
		"INSERT OR IGNORE INTO t(id) VALUES (1)":                           "map[t:2]",
		"INSERT OR REPLACE INTO t(id) VALUES (1)":                          "map[]",
		"REPLACE INTO t(id) VALUES (1)":                                    "map[]",
		"INSERT INTO t(id) VALUES (1) ON CONFLICT DO UPDATE SET at = NULL": "map[]",
		"INSERT INTO replacing VALUES (1)":                                 "map[]",
		"INSERT INTO capped VALUES (NULL)":                                 "map[]",
	} {
		got, err := compile(t, d, "sql = '"+sql+"'")
		if err != nil || fmt.Sprint(got.Audited) != want {
			t.Errorf("%s: audits %v, want %s; %v", sql, got.Audited, want, err)
		}
	}
}

func TestSampleQuotesNamesAndLeavesOutNull(t *testing.T) {
	got, err := compile(t, buildData(t, tables, 0, 1), `sql = 'SELECT ?'`+"\n"+`args = [{ from = 't.say "hi"' }]`)
	if err != nil {
		t.Fatal(err)
	}
	if sample := got.Job.Samples[`t.say "hi"`]; len(sample.Entries) != 1 || sample.Texts != "hi" {
		t.Errorf("%+v", sample)
	}
}

func TestMistakesAreFoundBeforeARun(t *testing.T) {
	d := buildData(t, tables, 0, 1)
	for operation, want := range map[string]string{
		"sql = 'SELEC 1'":                                                    "syntax error",
		"sql = 'SELECT * FROM users'":                                        "no such table: users",
		"sql = '-- nothing'":                                                 "no statement",
		"sql = 'SELECT 1; SELECT 2'":                                         "single statement",
		"sql = 'BEGIN'":                                                      "cannot control a transaction",
		"sql = 'SELECT ?, ?'\nargs = [{int=[1,2]}]":                          "args has 1, but sql has 2 parameters",
		"sql = 'SELECT ?'\nargs = [{from='t.nope'}]":                         "no such column",
		"sql = 'SELECT ?'\nargs = [{from='t.at'}]":                           "no values to sample",
		"sql = 'SELECT ?'\nargs = [{int=[1,2]}]\nbatch = 2":                  "batch needs a statement that writes",
		"sql = 'SELECT ? AS a'\nargs = [{int=[1,2]}]\nexpect.key = 'b'":      `columns are ["a"]`,
		"sql = 'SELECT id FROM t'\nrow = 'test'":                             "needs the columns id, timestamp, counter",
		"sql = 'SELECT * FROM t'\nexpect.checksum = true":                    "DATETIME column",
		"sql = 'DELETE FROM t RETURNING id'\nexpect = { checksum = true }\n": "the case writes",
	} {
		if _, err := compile(t, d, operation); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\ngot  %v\nwant %s", operation, err, want)
		}
	}
}

func TestOnlyScansOfLargeTablesAreNoted(t *testing.T) {
	d := buildData(t, tables+"\n;CREATE TABLE big(id INTEGER PRIMARY KEY, a); INSERT INTO big SELECT value, value FROM generate_series(1, 2000)", 0, 1)
	for sql, want := range map[string]string{
		"SELECT * FROM big b WHERE a = 1":       "map[big:2000]",
		"DELETE FROM big WHERE a = 1":           "map[big:2000]",
		"SELECT * FROM big WHERE id = 1":        "map[]",
		"SELECT * FROM big ORDER BY id LIMIT 5": "map[]",
		"SELECT * FROM t WHERE at = 1":          "map[]",
	} {
		compiled, err := compile(t, d, "sql = '"+sql+"'")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := d.LargeScans(t.Context(), compiled.Job.Groups[0].Operations[0].Statement); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s; %v", sql, got, want, err)
		}
	}
}
