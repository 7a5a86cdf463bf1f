package tenants_test

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tenants"
)

const busyTimeout = 5 * time.Second

func TestTheLeastRecentlyUsedTenantClosesUnlessItIsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		set := open(t, dir, tenants.Options{MaxFiles: 3 * filesEach, Database: litepace.Options{Readers: 1}}, "a", "b", "c", "d", "e")
		use := func(names ...string) string {
			for _, name := range names {
				time.Sleep(time.Millisecond)
				rows(t, set, name)
			}
			synctest.Wait()
			return openIn(dir)
		}
		equal(t, use("a", "b", "c", "a", "d"), "a c d")
		release := hold(t, set, "c")
		equal(t, use("a", "b", "e"), "b c e")
		must(t, release())
	})
}

func TestFurtherConnectionsCountAgainstTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, ctx := t.TempDir(), t.Context()
		set := open(t, dir, tenants.Options{MaxFiles: 2 * filesEach, CacheBytes: 5 << 20, Database: litepace.Options{Readers: 1}}, "a", "b")
		must(t, set.Use(ctx, "b", func(ctx context.Context, db *DB) error {
			return db.Read(ctx, func(ctx context.Context, _ *litepace.Tx) error {
				kib, err := litepace.Get[int](ctx, db, "PRAGMA cache_size")
				synctest.Wait()
				equal(t, openIn(dir), "b")
				equal(t, kib, -1024)
				return err
			})
		}))
		time.Sleep(30 * time.Second) // they close, and it needs only one again
		rows(t, set, "b")
		rows(t, set, "a")
		equal(t, openIn(dir), "a b")
	})
}

func TestAClosedTenantWaitsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, ctx := t.TempDir(), t.Context()
		set := open(t, dir, tenants.Options{MaxFiles: filesEach}, numbered(6)...)
		release, began := hold(t, set, "0"), time.Now()
		parallel(t, 3, func(i int) error {
			if err := set.Use(ctx, numbered(6)[i+1], add); !errors.Is(err, litepace.ErrBusy) {
				return errors.Join(errPlanted, err)
			}
			return nil
		})
		equal(t, time.Since(began), busyTimeout)
		short, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		is(t, set.Use(short, "1", add), context.DeadlineExceeded)
		must(t, release())

		// Together these take longer than the busy timeout.
		parallel(t, 6, func(i int) error {
			return set.Use(ctx, numbered(6)[i], func(context.Context, *DB) error { time.Sleep(3 * time.Second); return nil })
		})
		must(t, set.Use(ctx, "1", func(ctx context.Context, _ *DB) error { return set.Use(ctx, "2", add) }))
		synctest.Wait()
		equal(t, len(openIn(dir)), 1)
	})
}

func TestDeleteAndCloseWaitForUsesUpToTheBusyTimeout(t *testing.T) {
	for after, end := range map[error]func(*tenants.Set) error{
		fs.ErrNotExist:     func(set *tenants.Set) error { return set.Delete(context.Background(), "a") },
		litepace.ErrClosed: (*tenants.Set).Close,
	} {
		synctest.Test(t, func(t *testing.T) {
			set := open(t, t.TempDir(), tenants.Options{}, "a")
			release, began := hold(t, set, "a"), time.Now()
			ended := start(func() error { return end(set) })
			time.Sleep(time.Second)
			late := start(func() error { return set.Use(t.Context(), "a", add) })
			synctest.Wait()
			must(t, errors.Join(release(), ended()))
			is(t, late(), after)
			equal(t, time.Since(began), time.Second)

			set = open(t, t.TempDir(), tenants.Options{}, "a")
			watched := start(func() error {
				return set.Use(t.Context(), "a", func(ctx context.Context, db *DB) (err error) {
					for _, err = range litepace.Watch[int](ctx, db, "SELECT id FROM t") {
					}
					return err
				})
			})
			synctest.Wait()
			must(t, end(set))
			is(t, watched(), litepace.ErrClosed)
			equal(t, time.Since(began), time.Second+busyTimeout)
		})
	}
}

func TestADeleteThatIsCancelledLeavesTheTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := open(t, t.TempDir(), tenants.Options{}, "a")
		release := hold(t, set, "a")
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		is(t, set.Delete(short, "a"), context.DeadlineExceeded)
		must(t, release())
		equal(t, rows(t, set, "a"), 1)
	})
}

func TestEvictionRacesWithUseDeleteAndClose(t *testing.T) {
	const kept, clients, calls = 6, 8, 200
	dir, ctx, all := t.TempDir(), t.Context(), numbered(kept)
	options := tenants.Options{MaxFiles: 3 * filesEach, Database: litepace.Options{Readers: 1, BusyTimeout: time.Minute}}
	must(t, open(t, dir, options, all...).Close())
	set, before := open(t, dir, options), descriptors()
	var added [kept]atomic.Int64
	var made atomic.Int64
	parallel(t, clients, func(int) (err error) {
		for err == nil {
			switch i := rand.N(kept + 3); {
			case made.Add(1) == calls:
				err = set.Close()
			case i < kept:
				if err = set.Use(ctx, all[i], add); err == nil {
					added[i].Add(1)
				} else if !errors.Is(err, litepace.ErrClosed) {
					return err
				}
			case i == kept:
				err = set.Create(ctx, "brief")
			case i == kept+1:
				err = set.Use(ctx, "brief", add)
			default:
				err = set.Delete(ctx, "brief")
			}
			if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
			// SQLite opens a directory or a journal for a moment, and so does each client that counts.
			if n := descriptors() - before; n > options.MaxFiles+clients {
				t.Errorf("%d files are open", n)
			}
		}
		if errors.Is(err, litepace.ErrClosed) && made.Load() >= calls {
			return nil
		}
		return err
	})
	equal(t, openIn(dir), "")
	equal(t, descriptors() <= before, true)
	set = open(t, dir, options)
	for i, name := range all {
		equal(t, rows(t, set, name), int(added[i].Load()))
	}
}
