package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/conn/conntest"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

var must = conntest.Must

// counting is a Hub whose queries read the table t, take as long as their SQL says, and give the number of runs so far.
type counting struct {
	*Hub
	runs atomic.Int64
}

func newCounting(t *testing.T, db *conn.Database) *counting {
	c := new(counting)
	c.Hub = NewHub(db, func(_ context.Context, sql string, _ *value.Args) (*Result, error) {
		length, _ := time.ParseDuration(sql)
		time.Sleep(length)
		result := &Result{Sources: conn.Tables{Names: []string{"t"}}}
		_, err := result.Add(nil, []value.Value{value.Int(c.runs.Add(1))})
		return result, err
	}, slog.New(slog.DiscardHandler))
	t.Cleanup(c.Close)
	return c
}

// loop starts a watcher, and returns its count of yields.
func (c *counting) loop(ctx context.Context, sql string, arg int) *atomic.Int64 {
	yields, w := new(atomic.Int64), c.Join(sql, &value.Args{Values: []value.Value{value.Int(int64(arg))}})
	go func() {
		defer w.Leave()
		for _, err := w.Next(ctx); err == nil; _, err = w.Next(ctx) {
			yields.Add(1)
		}
	}()
	return yields
}

func (c *counting) runsAfter(wait time.Duration) int64 {
	time.Sleep(wait)
	synctest.Wait()
	return c.runs.Load()
}

func commit(t *testing.T, writer *conn.Conn) {
	must(t, writer.BeginWrite())
	conntest.Exec(t, writer, "REPLACE INTO t(rowid, a) VALUES (1, random())")
	must(t, writer.Commit())
}

func TestRerunsGiveWayOnlyWhileCommitsKeepComing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, writer := conntest.New(t)
		c := newCounting(t, db)
		for i := range 100 {
			c.loop(t.Context(), "1ms", i)
		}
		conntest.Equal(t, c.runsAfter(time.Second), 100)
		commit(t, writer)
		conntest.Equal(t, c.runsAfter(100*time.Millisecond), 200)
		for range 500 {
			commit(t, writer)
			time.Sleep(time.Millisecond)
		}
		busy := c.runsAfter(0) - 200
		conntest.Equal(t, busy >= 80 && busy <= 110, true)
		conntest.Equal(t, c.runsAfter(200*time.Millisecond), c.runsAfter(time.Second))
	})
}

func TestQuickQueriesDoNotWaitForSlowOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, writer := conntest.New(t)
		c := newCounting(t, db)
		for i := range 3 {
			c.loop(t.Context(), "1s", i)
		}
		quick := c.loop(t.Context(), "0s", 0)
		conntest.Equal(t, c.runsAfter(500*time.Millisecond), 1)
		conntest.Equal(t, c.runsAfter(time.Second), 4)
		for i := range int64(3) {
			commit(t, writer)
			synctest.Wait()
			conntest.Equal(t, quick.Load(), 2+i)
		}
	})
}

func TestNothingIsKeptForIdleOrDepartedWatchers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, writer := conntest.New(t)
		c := newCounting(t, db)
		for range 2 {
			ctx, cancel := context.WithCancel(t.Context())
			yields := c.loop(ctx, "0s", 0)
			c.runsAfter(time.Second)
			commit(t, writer)
			c.runsAfter(time.Second)
			conntest.Equal(t, yields.Load(), 2)
			c.mu.Lock()
			for _, q := range c.queries {
				conntest.Equal(t, q.result, nil)
			}
			c.mu.Unlock()
			cancel()
			c.runsAfter(2 * lingerFor)
			c.goroutines.Wait()
			conntest.Equal(t, fmt.Sprint(c.queries, c.fresh, c.outside), fmt.Sprint("map[] map[] ", outside{}))
		}
	})
}

func TestCommitsToAFileWithoutAWALAreSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := conntest.New(t)
		db = &conn.Database{Engine: db.Engine, Path: filepath.Join(t.TempDir(), "old.db"), Access: conn.ReadOnly, MemoryBytes: db.MemoryBytes}
		other, err := db.Engine.Open(t.Context(), engine.Config{
			Location: engine.Location{Path: db.Path}, Create: true, MemoryBytes: db.MemoryBytes, Stopped: func() bool { return false },
		})
		must(t, err)
		defer other.Close()
		run := func(sql string) {
			s, _, err := other.Prepare(sql, nil)
			must(t, err)
			must(t, s.Run(&value.Args{}))
		}
		run("CREATE TABLE t(a)")
		c := newCounting(t, db)
		c.loop(t.Context(), "0s", 0)
		conntest.Equal(t, c.runsAfter(time.Second), 1)
		run("BEGIN EXCLUSIVE")
		run("INSERT INTO t VALUES (1)")
		conntest.Equal(t, c.runsAfter(time.Second), 1)
		run("COMMIT")
		conntest.Equal(t, c.runsAfter(time.Second), 2)
	})
}

func TestQueriesRerunEverySecondWhilePollingFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := conntest.New(t)
		var tries atomic.Int64
		db.OnConnect = func(context.Context, *conn.Conn) error {
			if tries.Add(1) <= 3 {
				return errors.New("planted")
			}
			return nil
		}
		c := newCounting(t, db)
		c.loop(t.Context(), "0s", 0)
		conntest.Equal(t, c.runsAfter(2500*time.Millisecond), 3)
		conntest.Equal(t, c.runsAfter(time.Second), c.runsAfter(3*time.Second))
	})
}

func TestKeysDifferForDifferentQueries(t *testing.T) {
	one, list := value.Int(1), value.Value{Kind: value.List}
	keys := map[string]bool{}
	all := []value.Args{
		{}, {Values: []value.Value{one}}, {Values: []value.Value{value.Float(1)}}, {Values: []value.Value{{}}},
		{Values: []value.Value{value.String("1")}}, {Values: []value.Value{value.Borrow(value.Blob, []byte("1"))}},
		{Values: []value.Value{value.String("ab"), value.String("")}}, {Values: []value.Value{value.String("a"), value.String("b")}},
		{Values: []value.Value{one}, Names: []string{"a"}}, {Values: []value.Value{one}, Names: []string{"b"}},
		{Values: []value.Value{list}, Lists: [][]value.Value{{one}}}, {Values: []value.Value{list}, Lists: [][]value.Value{{one, one}}},
	}
	for _, args := range all {
		keys[keyOf("a", &args)], keys[keyOf("b", &args)] = true, true
	}
	conntest.Equal(t, len(keys), 2*len(all))
}
