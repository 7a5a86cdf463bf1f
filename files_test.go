package litepace_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/litepace/litepace"
)

func TestImmutableRefusesAJournalBehindALink(t *testing.T) {
	path, link := tempPath(t), tempPath(t)
	db := openAt(t, path, litepace.Options{}, items)
	must(t, os.Symlink(path, link))
	immutable := litepace.Options{Mode: litepace.Immutable}
	mentions(t, errorOf(litepace.Open(t.Context(), link, immutable)), "-wal file")
	must(t, db.Close())
	must(t, os.WriteFile(path+"-journal", []byte("\xd9\xd5\x05\xf9"), 0o600))
	mentions(t, errorOf(litepace.Open(t.Context(), link, immutable)), "-journal file")
	must(t, os.WriteFile(path+"-journal", make([]byte, 512), 0o600))
	equal(t, names(t, openAt(t, link, immutable, "")), "")
}

func TestAnEncryptionKeyIsRefusedEverywhereAndNeverRepeated(t *testing.T) {
	var traced strings.Builder
	db := openAt(t, tempPath(t), litepace.Options{Trace: func(_ context.Context, e litepace.TraceEvent) { fmt.Fprint(&traced, e) }}, items)
	for _, script := range []string{
		"PRAGMA key = 'hunter2'", "pragma main.\"REKEY\"(hunter2)", "SELECT 1; PRAGMA /* */ hexkey = hunter2 hunter2",
		"ATTACH 'other.db' AS other KEY 'hunter2'",
	} {
		for _, err := range []error{
			errorOf(db.Exec(t.Context(), script)),
			tryToMigrate(t, db, script),
			errorOf(litepace.Open(t.Context(), tempPath(t), withSetUp(litepace.Options{}, script))),
		} {
			mentions(t, err, "no encryption")
			fmt.Fprintf(&traced, "%v %#v", err, err)
		}
		fmt.Fprint(&traced, errorOf(litepace.Get[int](t.Context(), db, script, make(chan int))), errorOf(litepace.Get[int](t.Context(), db, script)))
	}
	fmt.Fprint(&traced, errorOf(litepace.Open(t.Context(), "app.db?_key=hunter2", litepace.Options{})))
	equal(t, strings.Contains(traced.String(), "hunter2"), false)
	exec(t, db, "CREATE TABLE pragma(key); INSERT INTO pragma(key) VALUES ('attach'); PRAGMA table_info(key)")
}

const readLayout = "SELECT page_size || ' ' || auto_vacuum || ' ' || journal_mode FROM pragma_page_size, pragma_auto_vacuum, pragma_journal_mode"

func TestOnConnectShapesANewFileAndNoOther(t *testing.T) {
	const layout = "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL"
	for _, script := range []string{layout, "PRAGMA journal_mode = WAL; " + layout, "PRAGMA auto_vacuum = 2; PRAGMA main.page_size(8192)"} {
		path := tempPath(t)
		for _, script := range []string{script, script, "PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL"} {
			db := openAt(t, path, withSetUp(litepace.Options{}, script), "VACUUM")
			onEveryConnection(t, db, func(q litepace.Querier) { equal(t, get[string](t, q, readLayout), "8192 2 wal") })
			migrate(t, db, "SELECT 1")
			must(t, db.Close())
		}
	}
}

func TestInMaintainASettingOfTheFileTakesEffectOrIsAnError(t *testing.T) {
	db := open(t, items)
	mentions(t, tryToMigrate(t, db, "PRAGMA auto_vacuum = FULL"), "run VACUUM after it")
	mentions(t, tryToMigrate(t, db, "PRAGMA page_size = 8192; VACUUM"), "OnConnect")
	migrate(t, db, "PRAGMA page_size = 4096; PRAGMA auto_vacuum = full; VACUUM")
	equal(t, get[string](t, db, readLayout), "4096 1 wal")
}
