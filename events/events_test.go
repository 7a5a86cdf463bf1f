package events_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/events"
)

type click struct {
	Visitor int
	Weight  float64
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options events.Options) (*litepace.DB, *events.Buffer[click]) {
	db, err := litepace.Open(t.Context(), filepath.Join(t.TempDir(), "test.db"), litepace.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	_, err = db.Exec(t.Context(), "CREATE TABLE clicks(visitor INTEGER CHECK (visitor >= 0), weight REAL)")
	must(t, err)
	buffer, err := events.New[click](t.Context(), db, "clicks", options)
	must(t, err)
	t.Cleanup(func() { must(t, buffer.Close()) })
	return db, buffer
}

func count(t *testing.T, db *litepace.DB) int {
	n, err := litepace.Get[int](t.Context(), db, "SELECT count(*) FROM clicks")
	must(t, err)
	return n
}

func TestABatchIsWrittenWhenItIsOldOrFull(t *testing.T) {
	for _, options := range []events.Options{{}, {Interval: time.Hour, BatchRows: 3}} {
		db, buffer := open(t, options)
		for range 3 {
			must(t, buffer.Add(t.Context(), click{}))
		}
		for deadline := time.Now().Add(30 * time.Second); count(t, db) < 3; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("nothing was written with %+v", options)
			}
		}
	}
}

func TestFlushWritesInOrderInOneCommit(t *testing.T) {
	db, buffer := open(t, events.Options{Interval: time.Hour})
	before := db.Stats().Commits
	for visitor := range 500 {
		must(t, buffer.Add(t.Context(), click{Visitor: visitor + 1}))
	}
	must(t, buffer.Flush(t.Context()))
	inOrder, err := litepace.Get[int](t.Context(), db, "SELECT count(*) FROM clicks WHERE visitor = rowid")
	if commits := db.Stats().Commits - before; inOrder != 500 || commits != 1 {
		t.Fatal(inOrder, commits, err)
	}
}

func TestCloseWritesExactlyWhatWasAccepted(t *testing.T) {
	db, buffer := open(t, events.Options{BatchRows: 50})
	var accepted atomic.Int64
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			for buffer.Add(t.Context(), click{}) == nil {
				if accepted.Add(1) == 2000 {
					wg.Go(func() { _ = buffer.Close() })
				}
			}
		})
	}
	wg.Wait()
	if err := buffer.Add(t.Context(), click{}); !errors.Is(err, events.ErrClosed) || count(t, db) != int(accepted.Load()) {
		t.Fatal(err, count(t, db), accepted.Load())
	}
}

func TestAddWaitsWhileTwoBatchesAreUnwritten(t *testing.T) {
	db, buffer := open(t, events.Options{Interval: time.Hour, BatchRows: 10})
	must(t, db.Write(t.Context(), func(ctx context.Context, _ *litepace.Tx) error {
		for range 20 {
			must(t, buffer.Add(ctx, click{}))
		}
		short, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		for _, err := range []error{buffer.Add(short, click{}), buffer.Flush(short)} {
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want the context's error", err)
			}
		}
		return nil
	}))
	must(t, buffer.Flush(t.Context()))
	if n := count(t, db); n != 20 {
		t.Fatal(n)
	}
}

func TestOnlyBadEventsAreLostAndEachIsReported(t *testing.T) {
	var heard atomic.Int64
	db, buffer := open(t, events.Options{Interval: time.Hour, OnError: func(err *events.Error) { heard.Add(err.Lost) }})
	for i := range 100 {
		must(t, buffer.Add(t.Context(), map[int]click{7: {Weight: math.NaN()}, 60: {Visitor: -1}}[i]))
	}
	err := buffer.Flush(t.Context())
	if failure, ok := errors.AsType[*events.Error](err); !ok || failure.Lost != 2 || !errors.Is(err, litepace.ErrConstraint) {
		t.Fatal(err)
	}
	if count(t, db) != 98 || heard.Load() != 2 {
		t.Fatal(count(t, db), heard.Load())
	}
	must(t, buffer.Flush(t.Context()))

	must(t, buffer.Add(t.Context(), click{}))
	must(t, db.Close())
	if err := buffer.Close(); !errors.Is(err, litepace.ErrClosed) || heard.Load() != 3 {
		t.Fatal(err, heard.Load())
	}
}

func TestNewChecksTheTable(t *testing.T) {
	db, _ := open(t, events.Options{})
	_, noTable := events.New[click](t.Context(), db, "missing", events.Options{})
	_, noColumn := events.New[struct{ Page string }](t.Context(), db, "clicks", events.Options{})
	_, badOption := events.New[click](t.Context(), db, "clicks", events.Options{BatchRows: -1})
	for want, err := range map[string]error{"no such table": noTable, "Page": noColumn, "BatchRows": badOption} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
