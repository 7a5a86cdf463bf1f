package stdlib_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
	_ "github.com/litepace/litepace/internal/engine/testengine"
	"github.com/litepace/litepace/stdlib"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "test.db") }

func open(t *testing.T, source string, options litepace.Options) *sql.DB {
	connector, err := (&stdlib.Driver{Options: options}).OpenConnector(source)
	must(t, err)
	std := sql.OpenDB(connector)
	t.Cleanup(func() { must(t, std.Close()) })
	return std
}

type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func exec(t *testing.T, on runner, query string, args ...any) {
	t.Helper()
	_, err := on.ExecContext(t.Context(), query, args...)
	must(t, err)
}

func get[T any](t *testing.T, on runner, query string, args ...any) (value T) {
	t.Helper()
	must(t, on.QueryRowContext(t.Context(), query, args...).Scan(&value))
	return value
}

// openBusy returns a database that has been used enough for its connections to be shared.
func openBusy(t *testing.T, source, schema string) (*sql.DB, *litepace.DB) {
	std := open(t, source, litepace.Options{})
	exec(t, std, schema)
	for range 100 {
		get[int](t, std, "SELECT 1")
	}
	db, err := stdlib.DB(std)
	must(t, err)
	return std, db
}

func hold(t *testing.T, std *sql.DB) *sql.Conn {
	held, err := std.Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { held.Close() })
	return held
}

func TestAShortLivedDatabaseOpensOneConnection(t *testing.T) {
	var opened atomic.Int32
	std := open(t, tempPath(t), litepace.Options{OnConnect: func(context.Context, *litepace.Conn) error {
		opened.Add(1)
		return nil
	}})
	exec(t, std, "PRAGMA journal_mode = WAL; CREATE TABLE t(x); INSERT INTO t VALUES (1)")
	equal(t, get[int](t, std, "SELECT x FROM t"), 1)
	equal(t, opened.Load(), 1)
}

func TestOpensOfOneFileShareCommits(t *testing.T) {
	path := tempPath(t)
	first, db := openBusy(t, path+"?_timeout=600000", "CREATE TABLE t(x)")
	second := open(t, "file:"+path+"?_busy_timeout=600000&_journal=WAL", litepace.Options{})
	tx, err := first.Begin()
	must(t, err)
	exec(t, tx, "INSERT INTO t VALUES (0)")
	before := db.Stats()
	const writers = 100 // a statement joins a commit once it is hot
	var wg sync.WaitGroup
	ids := make([]int64, writers)
	for i := range writers {
		wg.Go(func() {
			result, err := []*sql.DB{first, second}[i%2].Exec("INSERT INTO t VALUES (?)", i)
			if err != nil {
				t.Error(err)
				return
			}
			ids[i], _ = result.LastInsertId()
		})
	}
	for db.Stats().WriteWaits-before.WriteWaits < writers && !t.Failed() {
		time.Sleep(time.Millisecond)
	}
	must(t, tx.Commit())
	wg.Wait()
	if largest := db.Stats().LargestGroup; largest < 2 {
		t.Fatalf("the largest commit held %d calls", largest)
	}
	for i, id := range ids {
		equal(t, get[int](t, second, "SELECT x FROM t WHERE rowid = ?", id), i)
	}
}

func TestOnlyAConnectionWithStateLeavesTheSharedReaders(t *testing.T) {
	std, db := openBusy(t, tempPath(t)+"?_fk=1", "CREATE TABLE t(x)")
	held := hold(t, std)
	for _, step := range []struct {
		statement string
		shared    bool
	}{
		{"PRAGMA foreign_keys = ON; PRAGMA journal_mode = WAL", true},
		{"PRAGMA foreign_keys = OFF", false},
		{"PRAGMA foreign_keys = ON", true},
		{"CREATE TEMP TABLE scratch(x)", false},
		{"DROP TABLE scratch", true},
		{"ATTACH ':memory:' AS other", false},
		{"DETACH other", true},
		{"BEGIN", false},
		{"COMMIT", true},
	} {
		exec(t, held, step.statement)
		before := db.Stats().Reads
		get[int](t, held, "SELECT count(*) FROM t")
		if shared := db.Stats().Reads > before; shared != step.shared {
			t.Errorf("after %s, a read on a shared connection is %v", step.statement, shared)
		}
		equal(t, get[int](t, std, "PRAGMA foreign_keys"), 1)
	}
}

func TestStateStaysWithItsConnection(t *testing.T) {
	std, _ := openBusy(t, tempPath(t), "CREATE TABLE t(x)")
	one, other, side := hold(t, std), hold(t, std), tempPath(t)
	exec(t, one, "INSERT INTO t(rowid) VALUES (7)")
	exec(t, other, "INSERT INTO t(rowid) VALUES (8), (9)")
	equal(t, get[string](t, one, "SELECT last_insert_rowid() || changes()"), "71")
	exec(t, one, "CREATE TEMP TABLE scratch(x); ATTACH ? AS side; CREATE TABLE side.s AS SELECT 5 AS x", side)
	equal(t, get[int](t, one, "SELECT count(*) FROM scratch"), 0)
	_, err := other.ExecContext(t.Context(), "SELECT * FROM scratch")
	equal(t, err.Error(), "no such table: scratch")
	equal(t, get[int](t, open(t, side, litepace.Options{}), "SELECT x FROM s"), 5)
}

func TestATransactionThatReadsBlocksNoWriter(t *testing.T) {
	std, _ := openBusy(t, tempPath(t), "CREATE TABLE t(x)")
	tx, err := std.Begin()
	must(t, err)
	defer tx.Rollback()
	equal(t, get[int](t, tx, "SELECT count(*) FROM t"), 0)
	exec(t, std, "INSERT INTO t VALUES (1)")
	_, err = tx.Exec("INSERT INTO t VALUES (2)")
	if !errors.Is(err, litepace.ErrBusy) || !strings.HasPrefix(err.Error(), "database is locked") || !strings.Contains(err.Error(), "_txlock=immediate") {
		t.Fatal(err)
	}
}

func TestValuesAreThoseOfMattn(t *testing.T) {
	std := open(t, ":memory:", litepace.Options{})
	exec(t, std, "CREATE TABLE t(day DATE, at DATETIME); CREATE TABLE strict(doc BLOB) STRICT")
	exec(t, std, "INSERT INTO t VALUES (?, 0)", time.Date(2024, 3, 1, 0, 0, 0, 0, time.FixedZone("", 3*3600)), "surplus")
	exec(t, std, "INSERT INTO strict VALUES (?)", json.RawMessage(`{"a":1}`))
	equal(t, get[string](t, std, "SELECT day || '' FROM t"), "2024-03-01 00:00:00+03:00")
	equal(t, get[time.Time](t, std, "SELECT day FROM t").Day(), 1)
	equal(t, get[time.Time](t, std, "SELECT at FROM t").Unix(), 0)
	equal(t, string(get[json.RawMessage](t, std, "SELECT doc FROM strict")), `{"a":1}`)
}

func TestTimesThatModerncWroteAreRead(t *testing.T) {
	std, now := open(t, ":memory:", litepace.Options{}), time.Now()
	exec(t, std, "CREATE TABLE t(at DATETIME)")
	for _, at := range []time.Time{now, now.UTC(), now.In(time.FixedZone("AEDT", 11*3600)), now.In(time.FixedZone("+03", 3*3600)), now.In(time.FixedZone("", 5400))} {
		if got := get[time.Time](t, std, "INSERT INTO t VALUES (?) RETURNING at", at.String()); !got.Equal(at) {
			t.Errorf("%v is read as %v", at, got)
		}
	}
}

func TestADatabaseInMemoryReachesFiles(t *testing.T) {
	std, copied := open(t, ":memory:", litepace.Options{}), tempPath(t)
	exec(t, std, "CREATE TABLE t AS SELECT 5 AS x; VACUUM INTO ?", copied)
	_, err := os.Stat(copied)
	must(t, err)
	exec(t, std, "ATTACH ? AS side; INSERT INTO side.t VALUES (6); DETACH side", copied)
	equal(t, get[int](t, open(t, copied, litepace.Options{}), "SELECT sum(x) FROM t"), 11)
}

func TestMemoryIsSharedOnlyByName(t *testing.T) {
	for source, want := range map[string]int{
		":memory:": 0, "": 0, "file:a?mode=memory": 0, "file::memory:?cache=shared": 1, "file:b?mode=memory&cache=shared": 1, "file:/c?vfs=memdb": 1,
	} {
		first, second := open(t, source, litepace.Options{}), open(t, source, litepace.Options{})
		exec(t, first, "CREATE TABLE t(x)")
		if got := get[int](t, second, "SELECT count(*) FROM sqlite_schema"); got != want {
			t.Errorf("a second open of %q sees %d tables", source, got)
		}
	}
}

func TestConnectionStringsSetPragmas(t *testing.T) {
	for _, c := range []struct{ keys, pragma, want string }{
		{"", "foreign_keys", "0"},
		{"", "busy_timeout", "5000"},
		{"_journal=DELETE", "journal_mode", "wal"},
		{"_fk=Yes&_foreign_keys=1", "foreign_keys", "1"},
		{"_pragma=foreign_keys(1)&_pragma=busy_timeout(250)", "busy_timeout", "250"},
		{"_pragma=temp_store%3Dmemory", "temp_store", "2"},
		{"_sync=full", "synchronous", "2"},
		{"_auto_vacuum=incremental", "auto_vacuum", "2"},
		{"_query_only=true", "query_only", "1"},
	} {
		if got := get[string](t, open(t, tempPath(t)+"?"+c.keys, litepace.Options{}), "PRAGMA "+c.pragma); got != c.want {
			t.Errorf("with %q, %s is %s", c.keys, c.pragma, got)
		}
	}
}

func TestPragmasShapeANewFile(t *testing.T) {
	std := open(t, tempPath(t)+"?_pragma=page_size(8192)", litepace.Options{})
	exec(t, std, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; CREATE TABLE t(x)")
	equal(t, get[string](t, std, "SELECT page_size || ' ' || auto_vacuum FROM pragma_page_size, pragma_auto_vacuum"), "8192 2")
}

func TestBadConnectionStringsNameTheKeyAndNoSecret(t *testing.T) {
	for keys, want := range map[string]string{
		"_busy_timout=hunter2":            "_busy_timout is unknown",
		"_key=hunter2":                    "_key is unknown",
		"_pragma=key('hunter2')":          "_pragma=key asks for encryption",
		"_txlock=hunter2":                 "_txlock must be one of",
		"_fk=1&_foreign_keys=0":           "_foreign_keys contradicts _fk",
		"_fk=1&_pragma=foreign_keys(off)": "_pragma=foreign_keys contradicts _fk",
		"_sync=normal":                    "_sync contradicts Options.Durability",
		"mode=hunter2":                    "mode must be",
		"_auth_pass=hunter2%":             "not escaped",
	} {
		path := tempPath(t)
		err := open(t, "file:"+path+"?"+keys, litepace.Options{Durability: litepace.Full}).Ping()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", keys, err)
		}
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s has created the file", keys)
		}
	}
}

func TestOpenFailsInMattnsWords(t *testing.T) {
	junk := tempPath(t)
	must(t, os.WriteFile(junk, []byte(strings.Repeat("not a database ", 100)), 0o666))
	for source, want := range map[string]string{
		"file:" + tempPath(t) + "?mode=rw": "unable to open database file",
		"file:" + tempPath(t) + "?mode=ro": "unable to open database file",
		tempPath(t) + "/no/folder.db":      "unable to open database file",
		junk:                               "file is not a database",
	} {
		if err := open(t, source, litepace.Options{}).Ping(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s gives %v", source, err)
		}
	}
}

func TestTheLastCloseLeavesOneFile(t *testing.T) {
	path := tempPath(t)
	first, _ := openBusy(t, path, "CREATE TABLE t(x)")
	second := open(t, path+"?_fk=1", litepace.Options{})
	exec(t, second, "INSERT INTO t VALUES (1)")
	must(t, first.Close())
	equal(t, get[int](t, second, "SELECT x FROM t"), 1)
	must(t, second.Close())
	left, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	equal(t, len(left), 1)
}
