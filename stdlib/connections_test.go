package stdlib_test

import (
	"os"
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
