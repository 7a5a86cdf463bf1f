package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine/testengine"
)

func TestReadsSeeEveryAcknowledgedWrite(t *testing.T) {
	for _, path := range []string{tempPath(t), ":memory:"} {
		db := openAt(t, path, litepace.Options{}, "CREATE TABLE t(n); INSERT INTO t VALUES (0)")
		var acknowledged, reads atomic.Int64
		const last = 200
		parallel(t, 50, func(i int) error {
			for acknowledged.Load() < last {
				floor := acknowledged.Load()
				if i == 0 {
					if _, err := db.Exec(t.Context(), "UPDATE t SET n = ?", floor+1); err != nil {
						acknowledged.Store(last)
						return err
					}
					acknowledged.Add(1)
				} else if n, err := litepace.Get[int64](t.Context(), db, "SELECT n FROM t"); err != nil || n < floor {
					return fmt.Errorf("read %d after %d was acknowledged: %w", n, floor, err)
				} else {
					reads.Add(1)
				}
			}
			return nil
		})
		if reads.Load() == 0 {
			t.Fatal("nothing was read")
		}
	}
}

// Everybody keeps going until everybody has been served, so one starved caller hangs the test.
func TestNobodyStarves(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: patience}, items)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	const callers, share = 200, 5
	var served atomic.Int64
	parallel(t, callers, func(i int) (err error) {
		for done := 1; err == nil && served.Load() < callers; done++ {
			if i%10 == 0 {
				_, err = db.Exec(ctx, "INSERT INTO items DEFAULT VALUES")
			} else {
				_, err = litepace.Get[int](ctx, db, "SELECT count(*) FROM items WHERE id = 1")
			}
			if done == share {
				served.Add(1)
			}
		}
		return err
	})
}

func TestReadIsOneSnapshot(t *testing.T) {
	db := open(t, items)
	must(t, db.Read(t.Context(), func(ctx context.Context, tx *Tx) error {
		must(t, errorOf(db.Exec(ctx, "INSERT INTO items(name) VALUES ('later')")))
		time.Sleep(20 * time.Millisecond) // longer than an idle snapshot lives
		equal(t, names(t, tx), "")
		equal(t, names(t, db), "later")
		is(t, errorOf(tx.Exec(ctx, "DELETE FROM items")), litepace.ErrReadOnly)
		is(t, errorOf(litepace.Get[int](ctx, tx, "DELETE FROM items RETURNING id")), litepace.ErrReadOnly)
		is(t, tx.Write(ctx, nil), litepace.ErrReadOnly)
		equal(t, db.Stats().OpenReads, 1)
		return nil
	}))
	equal(t, db.Stats().OpenReads, 0)
}

func TestNestedReadsAllFinish(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1, BusyTimeout: patience}, items+"; INSERT INTO items(name) VALUES ('a'), ('b'), ('c')")
	const loops = 300 // more than there can be connections
	var inside sync.WaitGroup
	inside.Add(loops)
	parallel(t, loops, func(int) error {
		var seen string
		for id, err := range litepace.Each[int](t.Context(), db, "SELECT id FROM items ORDER BY id") {
			if seen == "" {
				inside.Done()
				inside.Wait()
			}
			for name, innerErr := range litepace.Each[string](t.Context(), db, "SELECT name FROM items WHERE id <= ? ORDER BY id", id) {
				_, lookupErr := litepace.Get[int](t.Context(), db, "SELECT id FROM items WHERE name = ?", name)
				seen, err = seen+name, errors.Join(err, innerErr, lookupErr)
			}
			if err != nil {
				return err
			}
		}
		if seen != "aababc" {
			return errors.New(seen)
		}
		return nil
	})
	equal(t, db.Stats().OpenReads, 0)
}

func TestOpenReadsAreCapped(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: 50 * time.Millisecond}, items)
	depth := 0
	var nest func(context.Context, *Tx) error
	nest = func(ctx context.Context, _ *Tx) error {
		if depth++; depth == 40 { // a result too large to buffer, once leases are scarce
			var rows int
			for _, err := range litepace.Each[[]byte](ctx, db, "SELECT zeroblob(1 << 20) FROM generate_series(1, 9)") {
				must(t, err)
				rows++
			}
			equal(t, rows, 9)
		}
		return db.Read(ctx, nest)
	}
	err := db.Read(t.Context(), nest)
	is(t, err, litepace.ErrBusy)
	mentions(t, err, "TestOpenReadsAreCapped")
	equal(t, depth, 129)
}

func TestASlowQueryDoesNotHoldUpOthers(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1}, items)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	slow := start(func() error { return errorOf(litepace.Get[int](ctx, db, runaway+"SELECT count(*) FROM forever")) })
	eventually(t, "the query runs", func() bool { return db.Stats().Reads > 0 })
	equal(t, get[int](t, db, "SELECT 1"), 1)
	cancel()
	is(t, slow(), context.Canceled)
	equal(t, db.Stats().OpenReads, 0)
}

func TestACancelledReadDisturbsNobody(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1}, "")
	parallel(t, 8, func(i int) error {
		random := rand.New(rand.NewPCG(2, uint64(i)))
		for range 100 {
			timeout := patience
			if i%2 == 0 {
				timeout = time.Duration(1 << random.IntN(24))
			}
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			sum, err := litepace.Get[int](ctx, db, "SELECT sum(value) FROM generate_series(1, 500)")
			ownFault := err != nil && errors.Is(err, ctx.Err())
			if cancel(); !ownFault && sum != 125250 {
				return fmt.Errorf("got %d: %w", sum, err)
			}
		}
		return nil
	})
}

func TestEachStreams(t *testing.T) {
	db := open(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for n, err := range litepace.Each[int](ctx, db, runaway+"SELECT n FROM forever") {
		if errs = append(errs, err); n == 3 {
			cancel()
		}
	}
	equal(t, errs, []error{nil, nil, nil, context.Canceled})

	func() {
		defer func() { equal(t, recover(), any("boom")) }()
		for _, err := range litepace.Each[int](t.Context(), db, runaway+"SELECT n FROM forever") {
			must(t, err)
			panic("boom")
		}
	}()
	equal(t, db.Stats().OpenReads, 0)

	// The same statement, open twice on one connection.
	must(t, db.Read(t.Context(), func(ctx context.Context, tx *Tx) error {
		const query = "SELECT value FROM generate_series(1, 3)"
		var pairs string
		for a, err := range litepace.Each[string](ctx, tx, query) {
			must(t, err)
			for b, err := range litepace.Each[string](ctx, tx, query) {
				must(t, err)
				pairs += a + b + " "
			}
		}
		equal(t, pairs, "11 12 13 21 22 23 31 32 33 ")
		return nil
	}))
}

func TestNoRows(t *testing.T) {
	db := open(t, items)
	equal(t, errorOf(litepace.Get[int](t.Context(), db, "SELECT id FROM items")), sql.ErrNoRows)
	all, err := litepace.Select[int](t.Context(), db, "SELECT id FROM items")
	must(t, err)
	equal(t, all, []int{})
}

func TestCachedStatementsFollowTheSchema(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1}, "CREATE TABLE t(a, b); INSERT INTO t VALUES (1, 2)")
	type row struct{ A, B, C int }
	equal(t, get[row](t, db, "SELECT * FROM t"), row{1, 2, 0})
	exec(t, db, "ALTER TABLE t DROP COLUMN a; ALTER TABLE t ADD COLUMN c DEFAULT 3")
	equal(t, get[row](t, db, "SELECT * FROM t"), row{0, 2, 3})
}

func TestTheStatementCacheIsBounded(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1}, "")
	for i := range 300 {
		equal(t, get[int](t, db, fmt.Sprint("SELECT ", i)), i)
		get[string](t, db, "SELECT 'hot'")
	}
	get[int](t, db, "SELECT 0")
	equal(t, db.Stats().StatementCacheHits, 299)
}

func TestALookupAllocatesLittle(t *testing.T) {
	db := openPoints(t, 1000)
	id := int64(300)
	allocations := testing.AllocsPerRun(500, func() {
		id++
		if p, err := litepace.Get[point](t.Context(), db, "SELECT * FROM points WHERE id = ?", id); err != nil || p.ID != id {
			t.Fatal(p, err)
		}
	})
	if allocations > 2 {
		t.Fatalf("%v allocations", allocations)
	}
}

// A reader maps the file once it has missed its cache often enough, and keeps the mapping.
func TestAMappedFileGrowsAndShrinks(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1}, "CREATE TABLE t(n, pad)")
	const fill = "INSERT INTO t SELECT value, zeroblob(3000) FROM generate_series(1, ?)"
	for _, rows := range []int{2500, 10, 3000} {
		exec(t, db, "DELETE FROM t; "+fill, rows)
		exec(t, db, "VACUUM")
		equal(t, get[[]any](t, db, "PRAGMA wal_checkpoint(TRUNCATE)"), []any{int64(0), int64(0), int64(0)})
		equal(t, get[int](t, db, "SELECT sum(n) FROM t"), rows*(rows+1)/2)
	}
	equal(t, get[int](t, db, "PRAGMA mmap_size") > 0, !testengine.C) // a fault inside C would kill the process
}

func TestRowsOfACompoundQueryComeFromSeveralPlaces(t *testing.T) {
	const query = "SELECT 1 AS id, 2 AS x, 3 AS y UNION ALL SELECT value, value + 1, 0 FROM generate_series(4, 5) UNION ALL SELECT 7, 8, 9"
	db := open(t, "")
	for range 2 {
		all, err := litepace.Select[point](t.Context(), db, query)
		must(t, err)
		equal(t, all, []point{{1, 2, 3}, {4, 5, 0}, {5, 6, 0}, {7, 8, 9}})
	}
}
