package conn

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/litepace/litepace/internal/value"
)

type countedFile struct {
	vfs.File
	writes int
}

func (f *countedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.writes++
	return f.File.WriteAt(p, offset)
}

func openWriter(t *testing.T) *Conn {
	db := &Database{Path: filepath.Join(t.TempDir(), "test.db"), BusyTimeout: time.Second, MemoryBytes: DefaultMemoryBytes}
	c, err := db.Open(t.Context(), Writer, new(Activity))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestACommitReachesTheWALInOneWrite(t *testing.T) {
	c := openWriter(t)
	commit := func(script string) {
		begun := c.BeginWrite()
		_, err := c.Exec(script, &value.Args{})
		if err := errors.Join(begun, err, c.Commit()); err != nil {
			t.Fatal(err)
		}
	}
	commit("CREATE TABLE t(b)")
	file := &countedFile{File: c.wal.File}
	c.wal.File = file
	commit("INSERT INTO t SELECT zeroblob(4000) FROM generate_series(1, 20)")
	if pages := c.WALBytes() / int64(c.pageSize); file.writes != 1 || pages < 20 {
		t.Fatalf("%d writes for %d pages", file.writes, pages)
	}
}
