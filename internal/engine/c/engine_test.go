//go:build cgo

package c

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/engine/enginetest"
	"github.com/litepace/litepace/internal/value"
)

func TestContract(t *testing.T) { enginetest.Test(t, Engine{}) }

// closeWithoutLeak relies on each allocation of SQLite's being counted for its connection.
func closeWithoutLeak(t *testing.T, c *enginetest.Conn) {
	t.Helper()
	raw := c.Conn.(*conn)
	if raw.state.used_bytes <= 0 {
		t.Fatal("nothing is counted")
	}
	if err := c.Close(); err != nil || raw.state.used_bytes != 0 {
		t.Fatalf("%d bytes are left after Close: %v", raw.state.used_bytes, err)
	}
}

func TestNoFailureLeaks(t *testing.T) {
	config, polls := enginetest.NewFile(t), 0
	config.Stopped = func() bool {
		polls++
		return polls == 60
	}
	c := enginetest.Open(t, Engine{}, config)
	c.Run("PRAGMA journal_mode = wal; CREATE TABLE t(a)")
	if err := c.Define(engine.Function{Name: "explode", Arity: 1, Call: func([]value.Value) (value.Value, error) { panic("bang") }}); err != nil {
		t.Fatal(err)
	}
	for _, sql := range []string{
		"INSERT INTO t SELECT randomblob(100) FROM generate_series(1, 1e15) ORDER BY 1", // cancelled
		"INSERT INTO t SELECT explode(hex(randomblob(5000))) FROM generate_series(1, 9)",
		"SELECT json(?)",
		"PRAGMA hard_heap_limit = 1000000; SELECT hex(zeroblob(1000000))",
	} {
		if _, err := c.Try(sql, value.String(strings.Repeat("{", 5000))); err == nil {
			t.Fatal(sql)
		}
	}
	closeWithoutLeak(t, c)
}

// As the limit rises, each allocation that sets a new peak is in turn the one that fails.
func TestAnyAllocationMayFail(t *testing.T) {
	const script = `BEGIN; CREATE TABLE IF NOT EXISTS t(a UNIQUE); DELETE FROM t; INSERT INTO t SELECT twice(printf('%*d', 90, value)) FROM generate_series(1, 100);
		COMMIT; SELECT count(DISTINCT a), length(group_concat(a)) FROM t`
	memory, err := Engine{}.NewMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Free()
	for _, location := range []engine.Location{enginetest.NewFile(t).Location, {Memory: memory}} {
		config, failures := enginetest.File(""), 0
		config.Location = location
		witness := enginetest.Open(t, Engine{}, config)
		witness.Run("PRAGMA journal_mode = wal; CREATE TABLE t(a UNIQUE)")
		for config.MemoryBytes = 0; ; config.MemoryBytes += 104 {
			rows, err := runOnce(t, config, script)
			if err == nil {
				if rows != "100|18099" || failures < 100 {
					t.Fatalf("got %q after %d failures", rows, failures)
				}
				break
			}
			if failure, ok := errors.AsType[*engine.Error](err); !ok || failure.Code != dberr.NoMemory && failure.Code != ioNoMemory {
				t.Fatalf("%#v at %d bytes", err, config.MemoryBytes)
			}
			if got := witness.Run("SELECT count(*) % 100 FROM t; PRAGMA integrity_check"); got != "0;ok" {
				t.Fatal(got)
			}
			failures++
		}
	}
}

const ioNoMemory = 3082 // SQLITE_IOERR_NOMEM

func runOnce(t *testing.T, config engine.Config, script string) (rows string, err error) {
	raw, err := Engine{}.Open(t.Context(), config)
	if err != nil {
		return "", err
	}
	defer func() {
		if closeErr := raw.Close(); closeErr != nil || raw.(*conn).state.used_bytes != 0 {
			err = fmt.Errorf("%d bytes are left after Close: %w", raw.(*conn).state.used_bytes, closeErr)
		}
	}()
	if err := raw.Define(engine.Function{Name: "twice", Arity: 1, Call: func(args []value.Value) (value.Value, error) {
		return value.String(args[0].Data + args[0].Data), nil
	}}); err != nil {
		return "", err
	}
	return (&enginetest.Conn{Conn: raw}).Try(script)
}

func TestSlowStepsArePolledByTheClock(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems have no cheap clock that fine")
	}
	config, calls := enginetest.NewFile(t), 0
	config.Stopped = func() bool { return calls > 0 }
	c := enginetest.Open(t, Engine{}, config)
	if err := c.Define(engine.Function{Name: "slow", Call: func([]value.Value) (value.Value, error) {
		calls++
		time.Sleep(2 * time.Millisecond)
		return value.Value{}, nil
	}}); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Try("SELECT slow() FROM generate_series(1, 5000)"); err == nil || calls > 100 {
		t.Fatalf("%d calls: %v", calls, err)
	}
}

func TestReadersSharePagesAcrossCommits(t *testing.T) {
	reads := enginetest.SystemCalls(t, "syscr")
	config := enginetest.NewFile(t)
	writer := enginetest.Open(t, Engine{}, config)
	const fill = "INSERT INTO t SELECT zeroblob(3000) FROM generate_series(1, 100);"
	writer.Run("PRAGMA journal_mode = wal; CREATE TABLE t(a); CREATE TABLE other(a);" + fill + "PRAGMA wal_checkpoint(TRUNCATE);" + fill)
	scan := func(c *enginetest.Conn) int {
		writer.Run("INSERT INTO other VALUES (1)")
		before := reads()
		c.Run("SELECT count(a) FROM t")
		return reads() - before
	}
	first, second := enginetest.Sharing(t, Engine{}, config, 4<<20), enginetest.Sharing(t, Engine{}, config, 4<<20)
	if cold, warm := scan(first), scan(second); cold < 200 || warm > 10 {
		t.Fatalf("%d reads and then %d", cold, warm)
	}
	if err := errors.Join(first.Close(), second.Close()); err != nil || len(pagesByIndex.of) != 0 {
		t.Fatalf("%d caches are left: %v", len(pagesByIndex.of), err)
	}
}
