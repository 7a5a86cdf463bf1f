//go:build linux

package torture

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace"
)

// Each call needs its connection for so long that the last in line would wait for minutes.
// Most must get ErrBusy instead, in time, and the database must serve as before once the rush is over.
// The clock is that of a synctest bubble, so the machine's speed does not count.
func TestOverloadIsRefused(t *testing.T) {
	const busyTimeout, work = 200 * time.Millisecond, 50 * time.Millisecond
	callers := sized(1000, 10_000)
	var rushing atomic.Bool
	occupy := func() {
		if rushing.Load() {
			time.Sleep(work)
		}
	}
	define := func(_ context.Context, c *litepace.Conn) error {
		return c.Define(litepace.Function{Name: "work", Call: func([]any) (any, error) { occupy(); return 1, nil }})
	}
	for name, call := range map[string]func(*litepace.DB) error{
		"Get":      func(db *litepace.DB) error { return errorOf(litepace.Get[int](background, db, "SELECT work()")) },
		"QueryRow": func(db *litepace.DB) error { return db.SQL().QueryRow("SELECT work()").Scan(new(int)) },
		"Exec":     func(db *litepace.DB) error { return errorOf(db.Exec(background, "UPDATE t SET n = work()")) },
		"Write": func(db *litepace.DB) error {
			return db.Write(background, func(context.Context, *litepace.Tx) error { occupy(); return nil })
		},
		"Read": func(db *litepace.DB) error {
			return db.Read(background, func(context.Context, *litepace.Tx) error {
				for range 10 { // over a hundred of these run at once
					occupy()
				}
				return nil
			})
		},
	} {
		inBubble := func(t *testing.T) {
			counts := newTally(t)
			db := open(t, tempPath(t), litepace.Options{BusyTimeout: busyTimeout, Readers: 2, OnConnect: define}, "CREATE TABLE t(n); INSERT INTO t VALUES (0)")
			var served atomic.Int64
			rushing.Store(true)
			must(t, parallel(callers, func(int) error {
				start := time.Now()
				err := call(db)
				switch {
				case errors.Is(err, litepace.ErrBusy), errors.Is(err, litepace.ErrAborted):
					counts.add("calls refused", 1)
					counts.keepLargest("ms until the latest refusal", int(time.Since(start).Milliseconds()))
					if waited := time.Since(start); waited > busyTimeout {
						return fmt.Errorf("refused only after %v: %w", waited, err)
					}
					return nil
				case served.Add(1) > int64(callers/2):
					rushing.Store(false) // the test has failed, and need not take minutes
				}
				return err
			}))
			rushing.Store(false)
			if counts.add("calls served", int(served.Load())); served.Load() > int64(callers/2) {
				t.Fatalf("%d of %d calls waited for their turn", served.Load(), callers)
			}
			must(t, call(db))
		}
		t.Run(name, func(t *testing.T) { synctest.Test(t, inBubble) })
	}
}
