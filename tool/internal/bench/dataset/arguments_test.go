package dataset

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

const pairs = `CREATE TABLE pairs (a INT, b INT UNIQUE, at DATETIME);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) INSERT INTO pairs SELECT nullif(i, 7), -i, NULL FROM n;`

func TestSameRowAndAfter(t *testing.T) {
	got, err := compile(t, buildData(t, pairs, 0, 1), "sql = 'SELECT ?, ?, ?'\n"+
		"args = [{ from = 'pairs.a', zipf = 0.5 }, { after = 'pairs.a' }, { from = 'Pairs.b', same_row = true }]")
	if err != nil {
		t.Fatal(err)
	}
	var source generate.Source
	source.Seed(1, 1, 1)
	shared := &generate.Shared{Samples: got.Job.Samples}
	for i := range int64(100) {
		var v [3]sqlvalue.Value
		for k, spec := range got.Job.Groups[0].Operations[0].Args {
			generate.New(spec, shared)(&v[k], &source)
		}
		if v[0].Integer != -v[2].Integer || v[1].Integer != 201+i {
			t.Fatalf("call %d: %v", i, v)
		}
	}
}

func TestSQLMistakesHaveALineAndAFix(t *testing.T) {
	d := buildData(t, pairs, 0, 1)
	const step = "[[operation.step]]\n"
	for operation, want := range map[string]string{
		"sql = 'SELECT * FROM pair'":                         `4: operation "op": no such table: pair; did you mean "pairs"?`,
		"sql = '''\nSELECT a,\n  att\nFROM pairs'''":         `6: operation "op": no such column: att; did you mean "at"?`,
		"sql = '''SELECT a\nFROM pairs WHER a = 1'''":        `5: operation "op": near "a": syntax error; should WHER be WHERE?`,
		"sql = 'SELECT ?'\nargs = []":                        `5: operation "op": args has 0, but sql has 1 parameter; add 1 generator`,
		"sql = 'SELECT ?'\nargs = [\n{ from = 'pairs.bb' }]": `6: operation "op": argument 1: no such column: pairs.bb; did you mean "b"?`,

		"sql = 'SELECT ?'\nargs = [{ from = 'pairs.b', same_row = true }]": `5: operation "op": argument 1: same_row needs an earlier`,

		step + "sql = 'SELECT 1 AS one'\n" + step + "sql = 'SELECT ?'\nargs = [{ use = 'once' }]": `8: operation "op": step 2: argument 1: ` +
			`no earlier step has a result column or an argument named "once"; did you mean "one"?`,
		step + "sql = 'SELECT at FROM pairs'\n" + step + "sql = 'SELECT ?'\nargs = [{ use = 'at' }]": `8: operation "op": step 2: argument 1: drivers disagree`,
	} {
		if _, err := compile(t, d, operation); err == nil || !strings.HasPrefix(err.Error(), "w.toml:"+want) {
			t.Errorf("%q\ngot  %v\nwant w.toml:%s", operation, err, want)
		}
	}

	w, err := workload.Parse(strings.NewReader("setup = '''\nCREATE TABLE t (a);\n\nINSERT INTO u VALUES (1);'''\n[[operation]]\nname = 'op'\nsql = 'SELECT 1'"), "w.toml")
	if err == nil {
		_, err = Build(t.Context(), filepath.Join(t.TempDir(), "data.db"), plan.Data{Source: w.Source}, 1)
	}
	if err == nil || !strings.HasPrefix(err.Error(), "w.toml:4: setup: no such table: u") {
		t.Errorf("got %v", err)
	}
}
