package indexes

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/dataset"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

const shop = `
CREATE TABLE users(id INTEGER PRIMARY KEY, email TEXT, name TEXT);
CREATE TABLE "order lines"(id INTEGER PRIMARY KEY, user INTEGER REFERENCES users ON DELETE CASCADE, at INTEGER, cents INTEGER, note TEXT);
INSERT INTO users SELECT value, 'U' || value, 'n' || (value % 50) FROM generate_series(1, 200);
INSERT INTO "order lines" SELECT value, 1 + value % 10, value * 7 % 1009, value % 97, printf('%.500c', 'x') FROM generate_series(1, 1000);
`

// counted charges for steps and pages, and so gives the same costs on any machine.
func counted(conn *sqlite3.Conn, call func()) time.Duration {
	take := func() (cost time.Duration) {
		for stmt := range conn.Stmts() {
			cost += time.Duration(stmt.Status(sqlite3.STMTSTATUS_VM_STEP, true)) * 10 * time.Nanosecond
		}
		read, _, _ := conn.Status(sqlite3.DBSTATUS_CACHE_HIT, true)
		written, _, _ := conn.Status(sqlite3.DBSTATUS_CACHE_WRITE, true)
		return cost + time.Duration(read)*100*time.Nanosecond + time.Duration(written)*5*time.Microsecond
	}
	take()
	call()
	// Dear calls are few calls, which keeps the tests short.
	return 1000 * (take() + time.Microsecond)
}

func op(name string, weight int, sql, args string) string {
	return fmt.Sprintf("[[operation]]\nname = %q\nweight = %d\nsql = %q\nargs = [%s]\n", name, weight, sql, args)
}

func advise(t *testing.T, setup, operations string, patience time.Duration) *Advice {
	t.Helper()
	w, err := workload.Parse(strings.NewReader("setup = '-'\n"+operations), "w.toml")
	if err != nil {
		t.Fatal(err)
	}
	path, copied := filepath.Join(t.TempDir(), "data.db"), filepath.Join(t.TempDir(), "copy.db")
	data, err := dataset.Build(t.Context(), path, plan.Data{Source: workload.Source{Setup: shop + setup}}, 1)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := data.Compile(t.Context(), []plan.Group{{Clients: 1, Operations: w.Operations}})
	if err := cmp.Or(err, data.CopyTo(t.Context(), copied, false)); err != nil {
		t.Fatal(err)
	}
	advice, err := find(t.Context(), copied, compiled.Job, time.Now().Add(patience), counted)
	if err != nil {
		t.Fatal(err)
	}
	if err := userdb.With(t.Context(), userdb.URI(path, ""), func(conn *sqlite3.Conn) error { return conn.Exec(advice.Script()) }); err != nil {
		t.Errorf("%v in:\n%s", err, advice.Script())
	}
	return advice
}

func keys(a *Advice) string {
	var keys []string
	for _, index := range a.Indexes {
		keys = append(keys, index.Key)
	}
	slices.Sort(keys)
	return strings.Join(keys, "; ")
}

func TestIndexesThatPay(t *testing.T) {
	const user = "{ int = [1, 10] }"
	for _, c := range []struct{ name, operations, want string }{
		{"filter", op("a", 1, "SELECT id FROM users WHERE email = ?", "{ from = 'users.email' }"), "users (email)"},
		{"expression", op("a", 1, "SELECT * FROM users WHERE lower(email) = ?", "{ value = 'u7' }"), "users (lower(email))"},
		{"order", op("a", 1, `SELECT * FROM "order lines" WHERE user = ? ORDER BY at DESC LIMIT 3`, user), `"order lines" (user, at)`},
		{"covering", op("a", 1, `SELECT sum(cents) FROM "order lines" WHERE user = ?`, user), `"order lines" (user, cents)`},
		{
			"join", op("a", 1, `SELECT l.* FROM users u JOIN "order lines" l ON l.cents = u.id WHERE u.email = ?`, "{ choice = ['U5', 'U60'] }"),
			`"order lines" (cents); users (email)`,
		},
		{"foreign key", op("a", 1, "DELETE FROM users WHERE id = ?", "{ int = [11, 200] }"), `"order lines" (user)`},
		{"nothing to gain", op("a", 1, "SELECT * FROM users WHERE id = ?", user), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if a := advise(t, "", c.operations, time.Hour); keys(a) != c.want || (a.Gain > 1) != (c.want != "") {
				t.Errorf("got %s with a gain of %v, want %s", keys(a), a.Gain, c.want)
			}
		})
	}
}

func TestAnIndexMustPayForTheWritesThatItSlows(t *testing.T) {
	for weight, want := range map[int]string{1: "users (email)", 100: ""} {
		a := advise(t, "", op("find", 10, "SELECT id FROM users WHERE email = ?", "{ from = 'users.email' }")+
			op("rename", weight, "UPDATE users SET email = ? WHERE id = ?", "{ text = 9 }, { int = [1, 200] }"), time.Hour)
		if keys(a) != want || a.Tried == 0 {
			t.Errorf("with writes of weight %d, %d were tried and %q kept", weight, a.Tried, keys(a))
		}
	}
}

func TestAnIndexThatChangesAnAnswerIsRefused(t *testing.T) {
	a := advise(t, "", op("any", 1, `SELECT id FROM "order lines" WHERE at BETWEEN ?1 AND ?1 + 20 LIMIT 10`, "{ int = [1, 900] }"), time.Hour)
	if keys(a) != "" || len(a.Refused) != 1 || a.Refused[0].Key != `"order lines" (at)` {
		t.Errorf("%+v", a)
	}
}

func TestAnswersThatVaryAreNotCompared(t *testing.T) {
	a := advise(t, "", op("dice", 1, "SELECT random() FROM users WHERE email = ?", "{ from = 'users.email' }"), time.Hour)
	if keys(a) != "users (email)" || !a.Operations[0].Unchecked {
		t.Errorf("%+v", a)
	}
}

func TestUnusedIndexesAreNamedAndNotDropped(t *testing.T) {
	a := advise(t, `CREATE INDEX used ON users(name); CREATE UNIQUE INDEX rule ON users(email);
		CREATE INDEX idle ON "order lines"(cents); CREATE INDEX child ON "order lines"(user);`,
		op("a", 1, "SELECT * FROM users WHERE name = ?", "{ from = 'users.name' }"), time.Hour)
	slices.SortFunc(a.Unused, func(a, b Unused) int { return cmp.Compare(a.Name, b.Name) })
	if !slices.Equal(a.Unused, []Unused{{Name: "child", ForeignKey: true}, {Name: "idle"}}) || strings.Contains(a.Script(), "DROP") {
		t.Errorf("%+v", a)
	}
}

func TestASearchWithNoTimeSaysSo(t *testing.T) {
	a := advise(t, "", op("a", 1, "SELECT id FROM users WHERE email = ?", "{ from = 'users.email' }"), 0)
	if a.Script() != "" || !strings.Contains(a.Unfinished, "budget") {
		t.Errorf("%+v", a)
	}
}
