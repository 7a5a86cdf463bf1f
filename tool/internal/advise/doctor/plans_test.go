package doctor

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const shop = `
	CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT, city TEXT, age INT) STRICT;
	CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer INT, state TEXT, at INT, cents INT) STRICT;
	CREATE INDEX open_orders ON orders (at) WHERE state = 'open';
	CREATE VIRTUAL TABLE notes USING fts5(body);
	INSERT INTO users SELECT i, i || '@example.com', 'city' || (i % 100), i % 80 FROM ` + thousand + `;
	INSERT INTO orders SELECT i, i % 300, iif(i % 50, 'paid', 'open'), i, i FROM ` + thousand + `; ANALYZE;`

func withStatements(t *testing.T, setup string, statements ...string) *patient {
	p := newPatient(t, setup)
	for _, sql := range statements {
		p.Statements = append(p.Statements, Statement{"op", sql})
	}
	return p
}

func TestAdvisedIndexesMendPlans(t *testing.T) {
	for sql, key := range map[string]string{
		"SELECT * FROM users u WHERE u.email = ?":                                    "users (email)",
		"-- any case\nSELECT * FROM users WHERE email = :email COLLATE NOCASE":       `users (email COLLATE NOCASE)`,
		"SELECT * FROM orders WHERE buyer = ? ORDER BY at DESC LIMIT 10":             "orders (buyer, at)",
		"SELECT * FROM users ORDER BY city, age DESC LIMIT 10":                       "users (city, age DESC)",
		"SELECT * FROM orders WHERE state = ? AND buyer = ? ORDER BY at":             "orders (state, buyer, at)",
		"DELETE FROM users WHERE age > ? AND city = ?":                               "users (city, age)",
		"SELECT cents FROM users JOIN orders ON buyer = users.id WHERE users.id = ?": "orders (buyer)",
	} {
		t.Run(key, func(t *testing.T) {
			p := withStatements(t, shop, sql)
			script := p.examine().Script(false)
			if !strings.Contains(script, " ON "+key+";") {
				t.Error(script)
			}
			p.exec(script)
			p.wantFindings()
		})
	}
}

func TestAdviceCausesNoRedundantIndex(t *testing.T) {
	withStatements(t, shop, "SELECT * FROM orders WHERE buyer = ?", "SELECT * FROM orders WHERE buyer = ? ORDER BY cents").
		cure("full-scan: op: SCAN orders", "full-scan", "temporary-sort: op: USE TEMP B-TREE FOR ORDER BY")
}

func TestGoodPlansGetNoFindings(t *testing.T) {
	withStatements(t, shop,
		"SELECT 1", "SELECT * FROM users WHERE id = ?", "SELECT * FROM users ORDER BY id DESC LIMIT 5",
		"SELECT * FROM orders WHERE state = 'open' ORDER BY at", "SELECT * FROM notes WHERE notes MATCH ?",
		"SELECT * FROM users WHERE id IN (SELECT value FROM json_each(?))", "INSERT INTO users (age) VALUES (1), (2)",
		"WITH few AS MATERIALIZED (SELECT * FROM users WHERE id < ?) SELECT * FROM few AS f",
		"SELECT * FROM (SELECT * FROM users WHERE id < ? LIMIT 3) WHERE age > 1",
	).wantFindings()
}

func TestScanThatNoIndexMendsIsAdvice(t *testing.T) {
	f := withStatements(t, shop, "SELECT * FROM users WHERE email LIKE '%x%'").wantFindings("full-scan").Findings[0]
	if f.Severity != Advice || f.SQL != "" {
		t.Errorf("%+v", f)
	}
}

var update = flag.Bool("update", false, "rewrite the files in testdata")

func TestReportFormats(t *testing.T) {
	report := withStatements(t, `
		CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT);
		CREATE TABLE orders (buyer INT REFERENCES users) STRICT; INSERT INTO orders VALUES (7);`,
		"SELECT * FROM users WHERE email = ?").examine()
	report.Database = "shop.db"
	encoded, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	for path, got := range map[string]string{"testdata/report.json": string(encoded) + "\n", "testdata/report.txt": report.Text()} {
		if *update {
			err = os.WriteFile(path, []byte(got), 0o666)
		}
		want, _ := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", path, err, diff)
		}
	}
}
