package stdlib_test

import (
	"context"
	"database/sql/driver"
	"os"
	"runtime"
	"testing"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/stdlib"
)

func TestAFileWithoutConnectionsMayBeReplaced(t *testing.T) {
	path, backup := tempPath(t), tempPath(t)
	std := open(t, path, litepace.Options{})
	exec(t, std, "CREATE TABLE t AS SELECT 1 AS x; VACUUM INTO ?; UPDATE t SET x = 2", backup)
	std.SetMaxIdleConns(0)
	must(t, os.Rename(backup, path))
	equal(t, get[int](t, std, "SELECT x FROM t"), 1)
}

func TestTheDBBeneathOutlastsConnections(t *testing.T) {
	std := open(t, tempPath(t), litepace.Options{})
	std.SetMaxIdleConns(0)
	db, err := stdlib.DB(std)
	must(t, err)
	_, err = litepace.Get[int](t.Context(), db, "SELECT 1")
	must(t, err)
}

func TestAConnectionStaysWithItsDeletedFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	path := tempPath(t)
	old := open(t, path, litepace.Options{})
	exec(t, old, "CREATE TABLE t(x)")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		must(t, os.Remove(path+suffix))
	}
	fresh := open(t, path, litepace.Options{})
	exec(t, fresh, "CREATE TABLE t(x)")
	for range 100 {
		exec(t, old, "INSERT INTO t VALUES (1)")
	}
	exec(t, old, "ANALYZE")
	equal(t, get[int](t, old, "SELECT count(*) FROM t"), 100)
	must(t, old.Close())
	equal(t, get[int](t, fresh, "SELECT count(*) FROM t"), 0)
}

func TestOpenRowsSeeTheirTransactionsWrites(t *testing.T) {
	std, _ := openBusy(t, tempPath(t), "CREATE TABLE t(x); INSERT INTO t VALUES (0), (0), (0)")
	tx, err := std.Begin()
	must(t, err)
	defer tx.Rollback()
	rows, err := tx.Query("SELECT rowid, x FROM t")
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var id, x int
		must(t, rows.Scan(&id, &x))
		exec(t, tx, "UPDATE t SET x = ? WHERE rowid = ?", x+1, id+1)
	}
	must(t, rows.Err())
	equal(t, get[string](t, tx, "SELECT group_concat(x) FROM t"), "0,1,2")
}

func TestWhatWritesNothingNeedsNoWriter(t *testing.T) {
	std, _ := openBusy(t, tempPath(t)+"?_timeout=100", "CREATE TABLE t(x); CREATE INDEX i ON t(x)")
	exec(t, std, "CREATE TABLE large AS SELECT zeroblob(17 << 20) AS x") // the checkpointer will wait for tx
	tx, err := std.Begin()
	must(t, err)
	defer tx.Rollback()
	exec(t, tx, "INSERT INTO t VALUES (1)")
	exec(t, std, "CREATE TABLE IF NOT EXISTS t(x); CREATE INDEX IF NOT EXISTS i ON t(x); DROP TABLE IF EXISTS absent")
	exec(t, std, "PRAGMA temp.user_version = 1; PRAGMA wal_checkpoint")
}

func TestDataVersionTellsOfOthersCommits(t *testing.T) {
	for _, query := range []string{"PRAGMA data_version", "SELECT * FROM pragma_data_version"} {
		std, _ := openBusy(t, tempPath(t), "CREATE TABLE t(x)")
		held := hold(t, std)
		before := get[int](t, held, query)
		exec(t, held, "INSERT INTO t VALUES (1)")
		equal(t, get[int](t, held, query), before)
		exec(t, std, "BEGIN; INSERT INTO t VALUES (2); COMMIT")
		equal(t, get[int](t, held, query) != before, true)
	}
}

func TestRowsInATemporaryTableOfOnConnectAreState(t *testing.T) {
	std := open(t, tempPath(t), litepace.Options{OnConnect: func(ctx context.Context, c *litepace.Conn) error {
		return c.Exec(ctx, "CREATE TEMP TABLE scratch(x)")
	}})
	one, other := hold(t, std), hold(t, std)
	exec(t, one, "INSERT INTO scratch VALUES (1)")
	for range 100 {
		equal(t, get[int](t, one, "SELECT count(*) FROM scratch"), 1)
		equal(t, get[int](t, other, "SELECT count(*) FROM scratch"), 0)
	}
}

func TestTheDriverServesOldWrappers(t *testing.T) {
	raw, err := new(stdlib.Driver).Open(":memory:")
	must(t, err)
	defer raw.Close()
	old := raw.(interface {
		Begin() (driver.Tx, error)
		Exec(query string, args []driver.Value) (driver.Result, error)
		Query(query string, args []driver.Value) (driver.Rows, error)
	})
	tx, err := old.Begin()
	must(t, err)
	_, err = old.Exec("CREATE TABLE t(x); INSERT INTO t VALUES (?)", []driver.Value{int64(7)})
	must(t, err)
	must(t, tx.Commit())
	equal(t, tx.Commit() != nil, true)
	rows, err := old.Query("SELECT x FROM t", nil)
	must(t, err)
	defer rows.Close()
	row := make([]driver.Value, 1)
	must(t, rows.Next(row))
	equal(t, row[0], driver.Value(int64(7)))
}
