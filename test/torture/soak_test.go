//go:build linux

package torture

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/litepace/litepace"
)

const (
	accounts   = 2000
	bankSchema = `
		CREATE TABLE accounts(id INTEGER PRIMARY KEY, balance INTEGER, note BLOB);
		INSERT INTO accounts SELECT value, 0, zeroblob(200) FROM generate_series(0, 1999)`
	adjust = "UPDATE accounts SET balance = balance + ? WHERE id = ?"

	walLimit = 64 << 20
)

// chores are what a server does, mistakes included. The balances always add up to 0.
var chores = []func(ctx context.Context, db *litepace.DB, id, other int) error{
	func(ctx context.Context, db *litepace.DB, id, _ int) error {
		return errorOf(litepace.Get[[]byte](ctx, db, "SELECT note FROM accounts WHERE id = ?", id))
	},
	func(ctx context.Context, db *litepace.DB, id, other int) error { // more texts than any cache keeps
		return errorOf(litepace.Get[int](ctx, db, fmt.Sprintf("SELECT balance + %d FROM accounts WHERE id = %d", other, id)))
	},
	func(ctx context.Context, db *litepace.DB, id, other int) error {
		return errorOf(litepace.Select[int](ctx, db, "SELECT balance FROM accounts WHERE id IN (?)", litepace.List([]int{id, other})))
	},
	func(ctx context.Context, db *litepace.DB, id, _ int) error { // left early
		for _, err := range litepace.Each[int](ctx, db, "SELECT id FROM accounts WHERE id >= ?", id) {
			return err
		}
		return errors.New("an account is missing")
	},
	func(ctx context.Context, db *litepace.DB, id, _ int) error {
		return db.SQL().QueryRowContext(ctx, "SELECT id FROM accounts WHERE id >= ?", id).Scan(new(int))
	},
	func(ctx context.Context, db *litepace.DB, _, _ int) error {
		return db.Read(ctx, func(ctx context.Context, tx *litepace.Tx) error { return checkBalances(ctx, tx) })
	},
	func(ctx context.Context, db *litepace.DB, id, other int) error {
		return errorOf(db.Exec(ctx, adjust+";"+adjust, 1, id, -1, other))
	},
	func(ctx context.Context, db *litepace.DB, id, other int) error {
		return errorOf(litepace.Get[int](ctx, db, "UPDATE accounts SET note = randomblob(?) WHERE id = ? RETURNING id", other%400, id))
	},
	func(ctx context.Context, db *litepace.DB, id, other int) error {
		return inSQLTx(ctx, db.SQL(), nil, func(tx *sql.Tx) error {
			return errorOf(tx.ExecContext(ctx, adjust+";"+adjust, 2, id, -2, other))
		})
	},
	func(ctx context.Context, db *litepace.DB, id, other int) error {
		return db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			switch _, err := tx.Exec(ctx, adjust, 3, id); {
			case err != nil:
				return err
			case other%10 == 0:
				return errRefused
			case other%10 == 1:
				panic(errPanicked)
			}
			return errorOf(tx.Exec(ctx, adjust, -3, other))
		})
	},
}

func checkBalances(ctx context.Context, q litepace.Querier) error {
	sum, err := litepace.Get[int](ctx, q, "SELECT sum(balance) FROM accounts")
	if err == nil && sum != 0 {
		return fmt.Errorf("the balances add up to %d", sum)
	}
	return err
}

// usage is what the process holds.
type usage struct{ heapKiB, memoryKiB, goroutines, descriptors int }

// measureUsage counts as memory all that is resident but mapped files, so SQLite's own is included.
func measureUsage(t *testing.T) usage {
	debug.FreeOSMemory()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	self := process.Process{Pid: int32(os.Getpid())}
	memory, err := self.MemoryInfoEx()
	must(t, err)
	descriptors, err := self.NumFDs()
	must(t, err)
	return usage{int(heap.HeapAlloc >> 10), int((memory.RSS - memory.Shared) >> 10), runtime.NumGoroutine(), int(descriptors)}
}

func TestSoak(t *testing.T) {
	const samples = 40
	goroutines, length, pause := sized(500, 10_000), sized(5*time.Second, 20*time.Minute), sized(time.Second, 4*time.Second)
	path, counts := tempPath(t), newTally(t)
	unopened := measureUsage(t)
	db := open(t, path, litepace.Options{BusyTimeout: 5 * time.Second}, bankSchema)

	running, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- parallel(goroutines, func(i int) error { return doChores(running, db, newRandom(i), pause, counts) })
	}()
	var usages []usage
	for range samples {
		for next := time.Now().Add(length / samples); time.Now().Before(next); time.Sleep(20 * time.Millisecond) {
			counts.keepLargest("KiB in the largest WAL", int(db.Stats().WALBytes>>10))
		}
		usages = append(usages, measureUsage(t))
	}
	stop()
	must(t, <-ended)
	must(t, errors.Join(checkBalances(background, db), checkIntegrity(db)))
	counts.add("checkpoints", int(db.Stats().Checkpoints))
	counts.require(t, "calls that succeeded")
	if largest := counts.counts["KiB in the largest WAL"] << 10; largest >= walLimit {
		t.Errorf("the WAL reached %d bytes", largest)
	}
	checkFlat(t, usages)
	must(t, db.Close())
	checkAllReturned(t, unopened)
}

func doChores(running context.Context, db *litepace.DB, random *rand.Rand, pause time.Duration, counts *tally) error {
	for {
		select {
		case <-running.Done():
			return nil
		case <-time.After(time.Duration(random.Int64N(int64(pause)))):
		}
		ctx, cancel := sometimesShort(random)
		err := recovering(func() error { return pick(random, chores...)(ctx, db, random.IntN(accounts), random.IntN(accounts)) })
		wasCancelled := cancelled(ctx, err)
		cancel()
		switch {
		case err == nil:
			counts.add("calls that succeeded", 1)
		case wasCancelled:
			counts.add("calls cancelled", 1)
		case errors.Is(err, errRefused), errors.Is(err, errPanicked):
			counts.add("calls that failed or panicked as intended", 1)
		case errors.Is(err, litepace.ErrBusy), errors.Is(err, litepace.ErrAborted): // the machine is too busy
			counts.add("calls that met the busy timeout", 1)
		default:
			return err
		}
	}
}

// checkFlat compares the last quarter of the samples with the second. A burst opens
// connections for a while, but only a leak lifts the late minimum above the early maximum.
// The short form ends before the caches have filled, and so only prints.
func checkFlat(t *testing.T, usages []usage) {
	const slack = 1.1
	quarter := len(usages) / 4
	for name, of := range map[string]func(usage) int{
		"KiB of Go heap":   func(u usage) int { return u.heapKiB },
		"KiB of memory":    func(u usage) int { return u.memoryKiB },
		"goroutines":       func(u usage) int { return u.goroutines },
		"file descriptors": func(u usage) int { return u.descriptors },
	} {
		var values []int
		for _, u := range usages {
			values = append(values, of(u))
		}
		early, late := values[quarter:2*quarter], values[3*quarter:]
		t.Logf("%s: %d to %d in the second quarter, %d to %d in the last", name, slices.Min(early), slices.Max(early), slices.Min(late), slices.Max(late))
		if *long && float64(slices.Min(late)) > slack*float64(slices.Max(early)) {
			t.Errorf("the %s grew: %v", name, values)
		}
	}
}

func checkAllReturned(t *testing.T, before usage) {
	const heapSlackKiB = 16 << 10 // the runtime keeps the records of ended goroutines
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		after := measureUsage(t)
		if after.goroutines <= before.goroutines && after.descriptors <= before.descriptors && after.heapKiB <= before.heapKiB+heapSlackKiB {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the process held %+v before Open, and %+v after Close", before, after)
		}
	}
}
