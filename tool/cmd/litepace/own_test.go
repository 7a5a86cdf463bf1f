package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/counter"
	"github.com/litepace/litepace/recorder"
)

const shopSchema = `
CREATE TABLE users(id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE) STRICT;
CREATE TABLE "order ""lines"""(id INTEGER PRIMARY KEY, user_id INTEGER NOT NULL REFERENCES users, cents INTEGER NOT NULL) STRICT;
CREATE INDEX by_user ON "order ""lines"""(user_id);
CREATE TABLE odd(id INTEGER PRIMARY KEY, code TEXT NOT NULL CHECK (code = 'n' || id)) STRICT;
INSERT INTO users SELECT value, 'secret' || value FROM generate_series(1, 200);
INSERT INTO "order ""lines""" SELECT value, 1 + value % 200, value FROM generate_series(1, 1000);
ANALYZE;`

// openShop leaves the database open, as a server would.
func (u *user) openShop(options litepace.Options) *litepace.DB {
	db, err := litepace.Open(u.Context(), filepath.Join(u.dir, "shop.db"), options)
	u.must(err)
	u.Cleanup(func() { u.must(db.Close()) })
	_, err = db.Exec(u.Context(), shopSchema)
	u.must(err)
	return db
}

func (u *user) read(name string) string {
	text, err := os.ReadFile(filepath.Join(u.dir, name))
	u.must(err)
	return string(text)
}

func TestDraftRunsAsItIs(t *testing.T) {
	u := newUser(t)
	_, err := counter.New(t.Context(), u.openShop(litepace.Options{}), "users")
	u.must(err)
	u.wantText(u.run(0, "init", "shop.db"), "Wrote shop.toml")
	draft := u.read("shop.toml")
	u.wantText(draft, "WHERE email = ?", "WHERE user_id = ?", "# This needs arguments or SQL of your own")
	if strings.Contains(draft, "secret") || strings.Contains(draft, "litepace_count") {
		t.Errorf("the draft has values, or a counter's table:\n%s", draft)
	}
	u.wantStatuses(u.briefly("shop.toml", "--target=litepace,recipe").Cases[0], 2, nil)
	u.wantText(u.run(0, "report", "litepace-results"), "mix of 7 operations, 50 clients", "on litepace", "find users by email")
	u.wantText(u.run(1, "init", "shop.db"), "shop.toml exists")
	u.wantText(u.run(1, "init", "shop.toml", "--out=-"), "not an SQLite database")
}

func TestRecordingRunsAsItIs(t *testing.T) {
	u := newUser(t)
	var recording recorder.Recorder
	db := u.openShop(litepace.Options{Trace: recording.Trace})
	for i := range 10 {
		_, err := litepace.Get[int](t.Context(), db, fmt.Sprintf("SELECT id FROM users WHERE email = 'secret%d'", i+1))
		u.must(err)
		u.must(db.Write(t.Context(), func(ctx context.Context, tx *litepace.Tx) error {
			if _, err := litepace.Select[string](ctx, tx, "SELECT email FROM users WHERE id IN (?)", litepace.List([]int{1, 2})); err != nil {
				return err
			}
			_, err := litepace.InsertMany(ctx, tx, `order "lines"`, []struct{ ID, UserID, Cents int }{{0, 1, 5}, {0, 2, 5}})
			return err
		}))
	}
	u.must(recording.WriteFile(filepath.Join(u.dir, "recorded.toml"), filepath.Join(u.dir, "shop.db")))
	if text := u.read("recorded.toml"); strings.Contains(text, "secret") {
		t.Errorf("the recording has values:\n%s", text)
	}
	c := u.briefly("recorded.toml", "--target=litepace,recipe").Cases[0]
	if u.wantStatuses(c, 2, nil); len(c.Operations) != 2 {
		t.Errorf("the operations are %+v", c.Operations)
	}
}

func TestTuneAndDoctorOnALiveDatabase(t *testing.T) {
	u := newUser(t)
	u.openShop(litepace.Options{})
	u.write("shop.toml", `database = "shop.db"
clients = 4
operation = [{ name = "dear", sql = 'SELECT id FROM "order ""lines""" WHERE cents = ?', args = [{ int = [1, 1000] }], expect.rows = 1 }]`)
	u.wantText(u.run(0, "doctor", "shop.db", "--workload=shop.toml"), "CREATE INDEX")
	u.briefly("shop.toml", "--target=litepace")
	u.wantText(u.run(0, "report", "litepace-results", "--format=summary"), `"dear" scans order "lines"`)
	before := u.read("shop.db") + u.read("shop.db-wal")
	u.wantText(u.run(0, "tune", "shop.toml", "--budget=20s", "--driver=litepace", "--sql=add.sql", "--code=open.go", "--package=store"), "recipe", "by_user")
	u.wantText(u.read("add.sql"), `ON "order ""lines""" (cents);`)
	if u.read("shop.db")+u.read("shop.db-wal") != before {
		t.Error("tune changed the database")
	}
	u.wantText(u.read("open.go"), "package store", "litepace.Open(")
}
