package recorder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/litepace/litepace"
)

func TestValuesBecomeParameters(t *testing.T) {
	for _, c := range [][2]string{
		{"select * from t where a = 'it''s' and b >= -1.5e+3 -- who", "select * from t where a = ?1 and b >= ?2"},
		{"SELECT 1 FROM t WHERE a = :a AND b <> x'00' AND c = :a LIMIT 10", "SELECT 1 FROM t WHERE a = ?1 AND b <> ?2 AND c = ?1 LIMIT 10"},
		{"INSERT INTO t(a, b) VALUES (1, 'x'), ($2, $1)", "INSERT INTO t(a, b) VALUES (?3, ?4), (?2, ?1)"},
		{"DELETE FROM t WHERE a IN (1, 2) AND b BETWEEN 3 AND 4 AND 1", "DELETE FROM t WHERE a IN (?1, ?2) AND b BETWEEN ?3 AND ?4 AND 1"},
		{"SELECT j->>'$.a', j -> 'b', date(t, 'unixepoch') FROM t WHERE a IN (SELECT a FROM u ORDER BY 1, 2)", ""},
		{"INSERT INTO t VALUES (?1) ON CONFLICT (a) WHERE b = 1 DO UPDATE SET b = 2", "INSERT INTO t VALUES (?1) ON CONFLICT (a) WHERE b = 1 DO UPDATE SET b = ?2"},
		{"SELECT 'a', t.b FROM t WHERE c = lower('Ann') AND d IS 'x' AND e IS DISTINCT FROM 'y'", "SELECT ?1, t.b FROM t WHERE c = lower(?2) AND d IS ?3 AND e IS DISTINCT FROM ?4"},
		{"UPDATE t SET a = a -250.5, b = b + 1, c = c || 'x' || '%', d = coalesce(d, x'ff', .5)", "UPDATE t SET a = a -?1, b = b + 1, c = c || ?2 || '%', d = coalesce(d, ?3, ?4)"},
		{"UPDATE t SET j = json_set(j, '$.a', '$5', '$.b', json_object('k', 'v'))", "UPDATE t SET j = json_set(j, '$.a', ?1, '$.b', json_object('k', ?2))"},
		{"SELECT CASE a WHEN 'x' THEN 42 ELSE 'z' END FROM t ORDER BY 7 = a, 2 LIMIT 5 OFFSET 77", "SELECT CASE a WHEN ?1 THEN ?2 ELSE ?3 END FROM t ORDER BY ?4 = a, 2 LIMIT 5 OFFSET ?5"},
		{"SELECT date('1980-02-03', '+7 days'), printf('Ann %s', substr('Lee', 2, 3))", "SELECT date(?1, '+7 days'), printf(?2, substr(?3, 2, 3))"},
		{"INSERT INTO t SELECT 5, upper('x') FROM json_each('[7]') WHERE (a, b) = (8, 'y')", "INSERT INTO t SELECT ?1, upper(?2) FROM json_each(?3) WHERE (a, b) = (?4, ?5)"},
		{"SELECT strftime('%Y-%m', 'now'), CAST(a AS DECIMAL(10, 2)) AS 'n', sum(b) OVER (ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING) FROM t WHERE c LIKE ?1 ESCAPE '!'", ""},
	} {
		if c[1] == "" {
			c[1] = c[0]
		}
		if got := statements(c[0]); len(got) != 1 || got[0].sql != c[1] {
			t.Errorf("%s\n got %v\nwant %s", c[0], got, c[1])
		}
	}
	if got := statements("CREATE TRIGGER x AFTER INSERT ON t BEGIN DELETE FROM u; DELETE FROM v; END"); got != nil {
		t.Errorf("a trigger gave %v", got)
	}
}

func written(t *testing.T, r *Recorder) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "w.toml")
	if err := r.WriteFile(path, "app.db"); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheMixOfARunningApplication(t *testing.T) {
	var r Recorder
	ctx := t.Context()
	db, err := litepace.Open(ctx, filepath.Join(t.TempDir(), "app.db"), litepace.Options{Trace: r.Trace})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(ctx, "CREATE TABLE users(name TEXT NOT NULL)"); err != nil {
		t.Fatal(err)
	}
	if err := r.WriteFile(filepath.Join(t.TempDir(), "w.toml"), "app.db"); err == nil {
		t.Error("an empty recording was written")
	}
	var clients sync.WaitGroup
	for i := range 8 {
		clients.Go(func() {
			_, _ = litepace.Get[string](ctx, db, fmt.Sprintf("SELECT name FROM users WHERE name = 'secret %d'", i))
			_, _ = db.Exec(ctx, "INSERT INTO users VALUES (NULL)")
			_ = db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
				_, _ = tx.Exec(ctx, "DELETE FROM users WHERE name = ?", "secret")
				_, _ = litepace.InsertMany(ctx, tx, "users", make([]struct{ Name string }, 3))
				if i < 3 {
					return errors.New("never mind")
				}
				return nil
			})
		})
	}
	clients.Wait()
	_, got, _ := strings.Cut(written(t, &r), "[[operation]]")
	const want = `
name = "1 select users"
weight = 8
sql = "SELECT name FROM users WHERE name = ?1"
args = [{ guess = true }]

[[operation]]
name = "2 delete users +1"
weight = 5

[[operation.step]]
sql = "DELETE FROM users WHERE name = ?1"
args = [{ guess = true }]

[[operation.step]]
sql = "INSERT INTO \"users\"(\"name\") VALUES (?1)"
args = [{ guess = true }]
repeat = 3
`
	if got != want || len(r.open) != 0 {
		t.Errorf("with %d transactions left open, got:%s", len(r.open), got)
	}
}

func TestRareStatementsAreLeftOutAndCounted(t *testing.T) {
	var r Recorder
	for i := range maxShapes + 5 {
		r.Trace(t.Context(), litepace.TraceEvent{SQL: fmt.Sprint("SELECT * FROM t", i)})
	}
	text := written(t, &r)
	if strings.Count(text, "[[operation]]") != maxOperations || !strings.Contains(text, "too large: 9805.") || len(r.shapes) != maxShapes {
		t.Errorf("%d shapes gave %.300s", len(r.shapes), text)
	}
}
