//go:build linux || darwin

package litepace_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/conn"
)

func goIdle() {
	time.Sleep(3 * conn.IdleLife)
	synctest.Wait()
}

func TestAnIdleDatabaseClosesItsConnectionsAndKeepsItsLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempPath(t)
		db := openAt(t, path, litepace.Options{Readers: 4}, items+"; CREATE TABLE big(b)")
		exec(t, db, "INSERT INTO big VALUES (zeroblob(17 << 20))") // for the checkpointer's connection
		for _, want := range []string{"a", "a b"} {
			must(t, inserts(db, want[len(want)-1:])())
			must(t, db.Read(t.Context(), func(context.Context, *Tx) error {
				equal(t, names(t, db), want)
				equal(t, db.Stats().Connections >= 3, true)
				return nil
			}))
			goIdle()
			equal(t, db.Stats().Connections, 0)
			must(t, openAt(t, path, litepace.Options{}, "").Close())
			must(t, errorOf(os.Stat(path+"-wal")))
		}
		must(t, db.Close())
		is(t, errorOf(os.Stat(path+"-wal")), os.ErrNotExist)
	})
}

func TestADatabaseInUseKeepsItsConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opened := 0
		db := openAt(t, tempPath(t), litepace.Options{Readers: 1, OnConnect: func(context.Context, *litepace.Conn) error {
			opened++
			return nil
		}}, items)
		for range 10 {
			time.Sleep(conn.IdleLife - time.Second)
			exec(t, db, "DELETE FROM items")
			names(t, db)
		}
		equal(t, opened, 2)
		for _, call := range []func(context.Context, func(context.Context, *Tx) error) error{db.Write, db.Read} {
			must(t, call(t.Context(), func(_ context.Context, tx *Tx) error {
				goIdle()
				names(t, tx)
				return nil
			}))
		}
	})
}

func TestEveryModeWakesFromIdling(t *testing.T) {
	path := tempPath(t)
	must(t, openAt(t, path, litepace.Options{}, items+"; INSERT INTO items(name) VALUES ('a')").Close())
	for _, c := range []struct {
		mode litepace.Mode
		kept int
	}{{litepace.Immutable, 0}, {litepace.Memory, 1}, {litepace.ReadOnly, 1}, {litepace.ReadWrite, 0}} {
		synctest.Test(t, func(t *testing.T) {
			db := openAt(t, path, litepace.Options{Mode: c.mode}, "")
			goIdle()
			equal(t, db.Stats().Connections, c.kept)
			equal(t, names(t, db), "a")
			if err := inserts(db, "b")(); !errors.Is(err, litepace.ErrReadOnly) {
				must(t, err)
			}
		})
	}
}

func TestAWatcherHearsOfAWriteAfterIdling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, items)
		yields := follow(t, db, itemNames)
		goIdle()
		must(t, inserts(db, "a")())
		equal(t, yields(), "[][a]")
	})
}

// A connection that opened the new file would give it the old one's WAL.
func TestAnIdleDatabaseRefusesAFileThatHasReplacedItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, other := tempPath(t), tempPath(t)
		must(t, openAt(t, other, litepace.Options{}, "CREATE TABLE other(a)").Close())
		db := openAt(t, path, litepace.Options{}, items)
		goIdle()
		must(t, os.Rename(other, path))
		mentions(t, inserts(db, "a")(), "replaced")
		must(t, db.Close())
		equal(t, get[string](t, openAt(t, copyFiles(t, path, ""), litepace.Options{Mode: litepace.Immutable}, ""), "SELECT name FROM sqlite_schema"), "other")
	})
}
