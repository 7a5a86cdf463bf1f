package enginetest

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
)

const newWAL = "PRAGMA journal_mode = wal; PRAGMA synchronous = 1; CREATE TABLE t(a)"

func testSettings(t *testing.T, e engine.Engine) {
	config := NewFile(t)
	config.BusyTimeout = 1234 * time.Millisecond
	c := Open(t, e, config)
	equal(t, c.Run("PRAGMA trusted_schema; PRAGMA wal_autocheckpoint; PRAGMA busy_timeout; PRAGMA busy_timeout = 7; PRAGMA busy_timeout"), "1;0;1234;7;7")
	equal(t, c.Run(`SELECT "text"`), "text")
	c.Run("CREATE TABLE t(a)")
	equal(t, c.Writable(), true)

	config.ReadOnly, config.Create = true, false
	reader := Open(t, e, config)
	equal(t, reader.Writable(), false)
	fails(t, errorOf(reader.Try("INSERT INTO t VALUES (1)")), dberr.ReadOnly, "")
	config.ReadOnly, config.Path = false, config.Path+"-missing"
	fails(t, errorOf(e.Open(t.Context(), config)), dberr.CantOpen, "")
}

func testBusy(t *testing.T, e engine.Engine) {
	config := NewFile(t)
	Open(t, e, config).Run(newWAL + "; BEGIN IMMEDIATE")
	config.BusyTimeout = 5 * time.Millisecond
	fails(t, errorOf(Open(t, e, config).Try("BEGIN IMMEDIATE")), dberr.Busy, "")

	deadline := time.Now().Add(time.Hour)
	config.Stopped = func() bool { return time.Now().After(deadline) }
	c := Open(t, e, config)
	c.Run("PRAGMA busy_timeout = 3600000")
	begin := c.Stmt("BEGIN IMMEDIATE")
	deadline = time.Now().Add(20 * time.Millisecond)
	equal(t, begin.Run(args()) != nil && !c.InTransaction(), true)
}

func testMemoryLimit(t *testing.T, e engine.Engine) {
	config := NewFile(t)
	config.MemoryBytes = 32 << 20
	c := Open(t, e, config)
	equal(t, c.Run("SELECT length(hex(zeroblob(2000000)))"), "4000000")
	fails(t, errorOf(c.Try("SELECT length(hex(zeroblob(20000000)))")), dberr.NoMemory, "")
	c.Abandon()
}

func testSpill(t *testing.T, e engine.Engine) {
	config := NewFile(t)
	config.MemoryBytes = 16 << 20
	c := Open(t, e, config)
	equal(t, c.Run("PRAGMA temp_store = 1; SELECT sum(length(b)) FROM (SELECT randomblob(10000) b FROM generate_series(1, 3000) GROUP BY b)"), "30000000")
}

func testWAL(t *testing.T, e engine.Engine) {
	config := NewFile(t)
	writer, reader := Open(t, e, config), Open(t, e, config)
	writer.Run(newWAL)
	reader.Run("SELECT * FROM t")
	must(t, writer.FindWAL())
	must(t, reader.FindWAL())
	var before [6]uint64
	index := reader.WALIndex()
	if index != nil {
		before = *index
	}
	writer.Run("INSERT INTO t VALUES (1)")
	if runtime.GOOS == "linux" || runtime.GOOS == "darwin" {
		equal(t, *index != before, true)
	}
	info, err := os.Stat(config.Path + "-wal")
	must(t, err)
	equal(t, [2]int64{writer.WALExtent(), writer.WALExtent()}, [2]int64{info.Size(), 0})

	reader.Run("BEGIN; SELECT * FROM t")
	writer.Run("INSERT INTO t VALUES (2)")
	used, copied, err := writer.Checkpoint(engine.Passive, 0)
	must(t, err)
	equal(t, used-copied, 1)
	_, _, err = writer.Checkpoint(engine.Truncate, time.Millisecond)
	fails(t, err, dberr.Busy, "")
	reader.Run("COMMIT")
	used, _, err = writer.Checkpoint(engine.Truncate, time.Second)
	must(t, err)
	equal(t, used, 0)
}

// SystemCalls returns a function that counts the goroutine's reads ("syscr") or writes ("syscw").
func SystemCalls(t *testing.T, kind string) func() int {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux counts a thread's system calls")
	}
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	return func() int {
		counters, err := os.ReadFile("/proc/thread-self/io")
		must(t, err)
		_, rest, _ := strings.Cut(string(counters), kind+":")
		n, err := strconv.Atoi(strings.Fields(rest)[0])
		must(t, err)
		return n
	}
}

func testJoinedWrites(t *testing.T, e engine.Engine) {
	writes := SystemCalls(t, "syscw")
	config := NewFile(t)
	c := Open(t, e, config)
	c.Run(newWAL)
	must(t, c.FindWAL())
	commit := func(join bool) int {
		c.Run("BEGIN; INSERT INTO t SELECT zeroblob(4000) FROM generate_series(1, 20)")
		stmt, before := c.Stmt("COMMIT"), writes()
		c.JoinWALWrites(join)
		must(t, stmt.Run(args()))
		c.JoinWALWrites(false)
		return writes() - before
	}
	equal(t, commit(true), 1)
	equal(t, commit(false) > 40, true)
	equal(t, Open(t, e, config).Run("SELECT count(*) FROM t; PRAGMA integrity_check"), "40;ok")
}

func newMemory(t *testing.T, e engine.Engine) engine.Config {
	memory, err := e.NewMemory()
	must(t, err)
	t.Cleanup(memory.Free)
	config := File("")
	config.Memory, config.BusyTimeout = memory, 0
	return config
}

func testMemory(t *testing.T, e engine.Engine) {
	config := newMemory(t, e)
	writer := Open(t, e, config)
	writer.Run("CREATE TABLE t(a); INSERT INTO t SELECT zeroblob(1000) FROM generate_series(1, 5000)")
	config.ReadOnly, config.Create = true, false
	reader := Open(t, e, config)
	const count = "SELECT count(*), sum(length(a)) FROM t"
	equal(t, reader.Run("BEGIN; SELECT 1 FROM t LIMIT 1"), "1")
	writer.Run("DELETE FROM t WHERE rowid > 10; VACUUM; PRAGMA cache_size = 5; BEGIN; INSERT INTO t SELECT zeroblob(1000) FROM generate_series(1, 900)")
	equal(t, reader.Run(count+"; COMMIT; "+count), "5000|5000000;10|10000")
	equal(t, writer.Run("ROLLBACK; PRAGMA integrity_check; "+count), "ok;10|10000")
	equal(t, Open(t, e, newMemory(t, e)).Run("SELECT count(*) FROM sqlite_schema"), "0")
}

func testCopy(t *testing.T, e engine.Engine) {
	c := Open(t, e, NewFile(t))
	c.Run(newWAL + "; INSERT INTO t SELECT value FROM generate_series(1, 1000)")
	for _, target := range []engine.Config{newMemory(t, e), File(filepath.Join(t.TempDir(), "a ?#%'.db"))} {
		must(t, c.CopyTo(target.Location))
		c = Open(t, e, target)
		equal(t, c.Run("SELECT sum(a) FROM t"), "500500")
	}
}

func testClose(t *testing.T, e engine.Engine) {
	config := NewFile(t)
	config.BusyTimeout = 0
	Open(t, e, config).Run(newWAL + "; INSERT INTO t VALUES (1), (2)")
	for _, end := range []func(*Conn){(*Conn).Abandon, func(c *Conn) { must(t, c.Close()) }} {
		c := Open(t, e, config)
		c.Run("BEGIN IMMEDIATE; INSERT INTO t VALUES (3)")
		must(t, errorOf(c.Stmt("SELECT * FROM t").Fetch(args(), 1, false)))
		end(c)
		equal(t, Open(t, e, config).Run("BEGIN IMMEDIATE; SELECT count(*) FROM t; COMMIT"), "2")
	}
}

func testHold(t *testing.T, e engine.Engine) {
	config := NewFile(t)
	c := Open(t, e, config)
	c.Run(newWAL)
	release, err := e.Hold(config.Path)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	must(t, errors.Join(err, c.Close(), errorOf(os.Stat(config.Path+"-wal"))))
	c = Open(t, e, config)
	c.Run("INSERT INTO t VALUES (1)")
	release()
	must(t, c.Close())
	equal(t, os.IsNotExist(errorOf(os.Stat(config.Path+"-wal"))), true)
	equal(t, errorOf(e.Hold(config.Path+"-missing")) != nil, true)
}
