package userdb

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3"
)

const threeRows = "CREATE TABLE t (n); INSERT INTO t VALUES (1), (2), (3);"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, path, sql string) *sqlite3.Conn {
	t.Helper()
	conn := must(sqlite3.Open(URI(path, "")))
	t.Cleanup(func() { conn.Close() })
	if err := conn.Exec(sql); err != nil {
		t.Fatal(err)
	}
	return conn
}

func contents(dir string) map[string]string {
	files := map[string]string{}
	for _, entry := range must(os.ReadDir(dir)) {
		files[entry.Name()] = string(must(os.ReadFile(filepath.Join(dir, entry.Name()))))
	}
	return files
}

func copyFiles(t *testing.T, from, to string, suffixes ...string) {
	for _, suffix := range suffixes {
		if err := os.WriteFile(to+suffix, must(os.ReadFile(from+suffix)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReadSeesEveryCommitAndLeavesNoTrace(t *testing.T) {
	const wal = "PRAGMA journal_mode = wal;"
	copied := func(suffixes ...string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			live := filepath.Join(t.TempDir(), "live.db")
			open(t, live, wal+threeRows)
			copyFiles(t, live, path, suffixes...)
		}
	}
	for name, create := range map[string]func(*testing.T, string){
		"rollback journal": func(t *testing.T, path string) { open(t, path, threeRows) },
		"closed WAL":       func(t *testing.T, path string) { open(t, path, wal+threeRows).Close() },
		"open WAL":         func(t *testing.T, path string) { open(t, path, wal+threeRows) },
		"after a crash":    copied("", "-wal", "-shm"),
		"without its -shm": copied("", "-wal"),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "my #1?%41.db")
			create(t, path)
			before := contents(dir)
			duplicate := filepath.Join(t.TempDir(), "copy.db")
			if err := Read(t.Context(), path, func(conn *sqlite3.Conn, _ File) error { return Copy(conn, duplicate) }); err != nil {
				t.Fatal(err)
			}
			if n := must(Integer(open(t, duplicate, ""), "SELECT count(*) FROM t")); n != 3 {
				t.Errorf("got %d rows", n)
			}
			after := contents(dir)
			if index := filepath.Base(path) + "-shm"; before[index] != "" {
				after[index] = before[index] // every reader marks its place there
			}
			if !cmp.Equal(before, after) {
				t.Errorf("the directory changed; it has %v", must(os.ReadDir(dir)))
			}
		})
	}
}

func TestWritersAreNotBlockedAndNeverSpoilTheSnapshot(t *testing.T) {
	for _, mode := range []string{"delete", "wal"} {
		t.Run(mode, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "app.db")
			open(t, path, "PRAGMA journal_mode = "+mode+";"+threeRows).Close()
			var seen []int64
			err := Read(t.Context(), path, func(conn *sqlite3.Conn, _ File) error {
				before, _ := Integer(conn, "SELECT count(*) FROM t")
				open(t, path, "INSERT INTO t VALUES (4)") // without a busy timeout
				after, err := Integer(conn, "SELECT count(*) FROM t")
				seen = []int64{before, after}
				return err
			})
			if err != nil || !cmp.Equal(seen, []int64{4, 4}) {
				t.Errorf("the second reading saw %v rows, %v", seen, err)
			}
		})
	}
}

func TestHalfDoneTransactionIsLeftAlone(t *testing.T) {
	live, path := filepath.Join(t.TempDir(), "live.db"), filepath.Join(t.TempDir(), "crashed.db")
	open(t, live, threeRows+"PRAGMA cache_size = 2; BEGIN; INSERT INTO t VALUES (zeroblob(1000000))")
	copyFiles(t, live, path, "", "-journal")
	before := contents(filepath.Dir(path))
	err := Read(t.Context(), path, func(*sqlite3.Conn, File) error { return nil })
	if err == nil || err.Error() != explain(sqlite3.READONLY_ROLLBACK).Error() || !cmp.Equal(before, contents(filepath.Dir(path))) {
		t.Errorf("got %v", err)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "byte"), []byte("x"), 0o666); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{"byte": ErrNotDatabase, "missing": os.ErrNotExist} {
		if err := Read(t.Context(), filepath.Join(dir, name), nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
