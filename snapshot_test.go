package litepace_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/litepace/litepace"
)

// A new snapshot shows a commit before its caller hears of it. A later read must not go back to an old one.
func TestNoSnapshotInMemoryIsReusedPastACommit(t *testing.T) {
	const insert = "INSERT INTO items(name) VALUES ('a')"
	for name, write := range map[string]func(*testing.T, *DB) error{
		"Exec":     func(_ *testing.T, db *DB) error { return execs(db, insert)() },
		"Maintain": func(t *testing.T, db *DB) error { return tryToMigrate(t, db, "BEGIN;"+insert+";COMMIT") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db, spy := openAtWithSpy(t, ":memory:", litepace.Options{Readers: 1}, items)
				count := func() int { return get[int](t, db, "SELECT count(*) FROM items") }
				inserted, seen := false, -1
				spy.after = func(sql string) {
					switch {
					case strings.HasPrefix(sql, insert):
						equal(t, count(), 0)
						inserted = true
					case inserted && sql == "COMMIT":
						inserted = false
						seen = count()
					}
				}
				must(t, write(t, db))
				equal(t, seen, 1)
			})
		})
	}
}

func TestReadsInMemoryShareASnapshotAgainAfterACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, spy := openAtWithSpy(t, ":memory:", litepace.Options{Readers: 1}, items)
		must(t, inserts(db, "a")())
		must(t, tryToMigrate(t, db, "DELETE FROM items"))
		spy.reset()
		for range 100 {
			equal(t, get[int](t, db, "SELECT count(*) FROM items"), 0)
		}
		equal(t, spy.runs["BEGIN"], 1)
	})
}
