package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/litepace/litepace"
)

// closedFile returns a database with the items a and b.
func closedFile(t *testing.T) string {
	path := tempPath(t)
	must(t, openAt(t, path, litepace.Options{}, items+"; INSERT INTO items(name) VALUES ('a'), ('b')").Close())
	return path
}

func contentOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func TestReadOnlyModesRefuseEveryWrite(t *testing.T) {
	withoutWAL := tempPath(t)
	must(t, openAt(t, closedFile(t), litepace.Options{}, "").Backup(t.Context(), withoutWAL))
	for _, path := range []string{closedFile(t), withoutWAL} {
		for _, mode := range []litepace.Mode{litepace.Immutable, litepace.ReadOnly} {
			before := contentOf(t, path)
			db := openAt(t, path, litepace.Options{Mode: mode}, "")
			equal(t, names(t, db), "a b")
			tx := begin(t, db.SQL())
			for _, err := range []error{
				inserts(db, "c")(),
				errorOf(litepace.Get[int](t.Context(), db, "DELETE FROM items RETURNING id")),
				writes(db, nil)(),
				db.Maintain(t.Context(), nil),
				db.SQL().QueryRow("DELETE FROM items RETURNING id").Err(),
				errorOf(tx.Exec("DELETE FROM items")),
			} {
				is(t, err, litepace.ErrReadOnly)
			}
			must(t, errors.Join(tx.Commit(), db.Close()))
			equal(t, contentOf(t, path) == before, true)
		}
	}
}

func TestReadOnlyFollowsAWriterAndImmutableRefusesItsWAL(t *testing.T) {
	path := closedFile(t)
	writer := openAt(t, path, litepace.Options{}, "")
	reader := openAt(t, path, litepace.Options{Mode: litepace.ReadOnly}, "")
	equal(t, names(t, reader), "a b")
	must(t, inserts(writer, "c")())
	equal(t, names(t, reader), "a b c")
	mentions(t, errorOf(litepace.Open(t.Context(), path, litepace.Options{Mode: litepace.Immutable})), "-wal")
}

func TestMemoryLoadsIndexesAndNeverWritesBack(t *testing.T) {
	path := closedFile(t)
	before := contentOf(t, path)
	db := openAt(t, path, litepace.Options{Mode: litepace.Memory}, "")
	plan := get[[]any](t, db, "EXPLAIN QUERY PLAN SELECT id FROM items WHERE name = 'a'")
	equal(t, strings.HasPrefix(fmt.Sprint(plan[3]), "SEARCH"), true)
	must(t, inserts(db, "c")())
	saved := tempPath(t)
	must(t, errors.Join(db.Backup(t.Context(), saved), db.Close()))
	equal(t, contentOf(t, path) == before, true)
	equal(t, names(t, openAt(t, saved, litepace.Options{}, "")), "a b c")
}

func TestOnConnectAttachesReadOnlyAndDefinesFunctions(t *testing.T) {
	other := closedFile(t)
	db := openAt(t, tempPath(t), litepace.Options{OnConnect: func(ctx context.Context, c *litepace.Conn) error {
		shout := func(args []any) (any, error) { return strings.ToUpper(args[0].(string)), nil }
		return errors.Join(
			c.Exec(ctx, "ATTACH ? AS other", other),
			c.Define(litepace.Function{Name: "shout", Args: 1, Deterministic: true, Call: shout}))
	}}, items)
	exec(t, db, "INSERT INTO items SELECT id, shout(name) FROM other.items")
	equal(t, names(t, db), "A B")
	is(t, execs(db, "DELETE FROM other.items")(), litepace.ErrReadOnly)
	mentions(t, errorOf(litepace.Get[string](t.Context(), db, "SELECT shout(1)")), "shout")

	must(t, inserts(openAt(t, other, litepace.Options{}, ""), "c")())
	equal(t, get[int](t, db, "SELECT count(*) FROM other.items"), 3)
	must(t, maintain(t, db, func(std *sql.DB) error { return errorOf(std.Exec("CREATE INDEX loud ON items(shout(name))")) }))
	must(t, db.Backup(t.Context(), tempPath(t)))
	exec(t, db, "VACUUM")
}

func TestBackupUnderLoadIsConsistent(t *testing.T) {
	db := open(t, `CREATE TABLE accounts(balance INTEGER, filler BLOB);
		INSERT INTO accounts SELECT 100, randomblob(500) FROM generate_series(1, 2000)`)
	var transfers atomic.Int64
	var done atomic.Bool
	wait := start(func() error {
		for i := 0; !done.Load(); i++ {
			if err := execs(db, `UPDATE accounts SET balance = balance - 1 WHERE rowid = ?;
				UPDATE accounts SET balance = balance + 1 WHERE rowid = 2000`, 1+i%1999)(); err != nil {
				return err
			}
			transfers.Add(1)
		}
		return nil
	})
	for range 3 {
		path, before := tempPath(t), transfers.Load()
		must(t, db.Backup(t.Context(), path))
		backup := openAt(t, path, litepace.Options{Mode: litepace.Immutable}, "")
		equal(t, get[string](t, backup, "PRAGMA integrity_check"), "ok")
		equal(t, get[int](t, backup, "SELECT sum(balance) FROM accounts"), 200_000)
		equal(t, get[int64](t, backup, "SELECT balance - 100 FROM accounts WHERE rowid = 2000") >= before, true)
	}
	done.Store(true)
	must(t, wait())
}

func TestBackupOverwritesNothingAndLeavesNothingHalfDone(t *testing.T) {
	db, taken := open(t, items), closedFile(t)
	before := contentOf(t, taken)
	is(t, db.Backup(t.Context(), taken), fs.ErrExist)
	equal(t, contentOf(t, taken) == before, true)

	dir := t.TempDir()
	is(t, db.Backup(t.Context(), filepath.Join(dir, "missing", "copy.db")), fs.ErrNotExist)
	must(t, db.Backup(t.Context(), filepath.Join(dir, "it's a copy?.db")))
	entries, err := os.ReadDir(dir)
	must(t, err)
	equal(t, len(entries), 1)
}

func TestStatisticsAreGatheredUnasked(t *testing.T) {
	path := tempPath(t)
	must(t, openAt(t, path, litepace.Options{}, items+"; INSERT INTO items SELECT value, value FROM generate_series(1, 500)").Close())
	equal(t, get[string](t, openAt(t, path, litepace.Options{}, ""), "SELECT stat FROM sqlite_stat1 WHERE tbl = 'items'"), "500 1")
}

func TestTrace(t *testing.T) {
	var mu sync.Mutex
	var events []string
	db := openAt(t, tempPath(t), litepace.Options{Trace: func(_ context.Context, e litepace.TraceEvent) {
		mu.Lock()
		defer mu.Unlock()
		verb, _, _ := strings.Cut(e.SQL, " ")
		events = append(events, fmt.Sprint(e.Call, " ", verb, " ", e.Transaction, e.Rows, e.Err != nil))
	}}, items)
	must(t, writes(db, func(_ context.Context, tx *Tx) error {
		exec(t, tx, "INSERT INTO items(name) VALUES ('a'), ('b')")
		return nil
	})())
	is(t, inserts(db, "a")(), litepace.ErrUnique)
	must(t, errorOf(litepace.Select[int](t.Context(), db, "SELECT id FROM items")))
	tx := begin(t, db.SQL())
	stdGet[int](t, tx, "SELECT id FROM items")
	must(t, tx.Commit())
	equal(t, events, []string{
		"Exec CREATE 0 0 false", "Exec INSERT 1 2 false", "Write  1 0 false", "Exec INSERT 0 0 true",
		"Select SELECT 0 2 false", "Query SELECT 2 1 false", "BeginTx  2 0 false",
	})
}
