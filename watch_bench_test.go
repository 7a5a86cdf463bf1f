package litepace_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

// Each benchmark reports the figures of one row of the table in docs/watch.md.

func reportTimes(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Microseconds()), name+"-p50-µs")
	b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), name+"-p99-µs")
}

// benchmarkDelay times from before each write until its yield, so it includes the commit.
func benchmarkDelay(b *testing.B, path string, pause time.Duration, write func(db *DB, query string)) {
	db := openAt(b, path, litepace.Options{}, "CREATE TABLE t(n); INSERT INTO t VALUES (0)")
	yielded := make(chan time.Time, 1)
	go func() {
		for _, err := range litepace.Watch[int](b.Context(), db, "SELECT n FROM t") {
			if err == nil {
				yielded <- time.Now()
			}
		}
	}()
	<-yielded
	var times []time.Duration
	for b.Loop() {
		time.Sleep(pause * time.Duration(len(times)%10) / 10)
		began := time.Now()
		write(db, "UPDATE t SET n = n + 1")
		times = append(times, (<-yielded).Sub(began))
	}
	reportTimes(b, "yield", times)
}

func BenchmarkWatchDelay(b *testing.B) {
	b.Run("one process", func(b *testing.B) {
		benchmarkDelay(b, tempPath(b), time.Millisecond, func(db *DB, query string) { exec(b, db, query) })
	})
	b.Run("another process", func(b *testing.B) {
		path := tempPath(b)
		other := startChild(b, path)
		other.do("open")
		benchmarkDelay(b, path, 10*time.Millisecond, func(_ *DB, query string) { other.do("exec " + query) })
	})
}

const (
	benchRooms    = 1000
	benchWatchers = 10_000
)

func openRooms(b *testing.B) *DB {
	db := open(b, "CREATE TABLE rooms(id INTEGER PRIMARY KEY, n INTEGER); CREATE TABLE quiet(id INTEGER PRIMARY KEY, n INTEGER)")
	exec(b, db, "INSERT INTO rooms SELECT value, 0 FROM generate_series(0, ?); INSERT INTO quiet SELECT * FROM rooms", benchRooms-1)
	return db
}

// watchRooms starts the watchers, and returns the sum of what they have seen last.
func watchRooms(b *testing.B, db *DB, table string) *atomic.Int64 {
	var sum atomic.Int64
	var started sync.WaitGroup
	started.Add(benchWatchers)
	for i := range benchWatchers {
		go func() {
			last := int64(0)
			begun := sync.OnceFunc(started.Done)
			for rows, err := range litepace.Watch[int64](b.Context(), db, "SELECT n FROM "+table+" WHERE id = ?", i%benchRooms) {
				if begun(); err == nil {
					sum.Add(rows[0] - last)
					last = rows[0]
				}
			}
		}()
	}
	started.Wait()
	return &sum
}

// writeRooms returns how many writes were made in a quarter of a second.
func writeRooms(b *testing.B, db *DB, writers int) (count int64) {
	var made atomic.Int64
	end := time.Now().Add(250 * time.Millisecond)
	parallel(b, writers, func(int) (err error) {
		for err == nil && time.Now().Before(end) {
			_, err = db.Exec(context.Background(), "UPDATE rooms SET n = n + 1 WHERE id = ?", made.Add(1)%benchRooms)
		}
		return err
	})
	return made.Load()
}

// BenchmarkWatchWrites lets a database with watchers take turns with one that has none.
func BenchmarkWatchWrites(b *testing.B) {
	for _, c := range []struct {
		name, table string
		writers     int
	}{
		{"other table/1 writer", "quiet", 1}, {"other table/64 writers", "quiet", 64},
		{"same table/1 writer", "rooms", 1}, {"same table/64 writers", "rooms", 64},
	} {
		b.Run(c.name, func(b *testing.B) {
			plain, watched := openRooms(b), openRooms(b)
			seen := watchRooms(b, watched, c.table)
			var without, with int64
			var longest time.Duration
			var reads []time.Duration
			for b.Loop() {
				without += writeRooms(b, plain, c.writers)
				read := start(func() error {
					for range 20 {
						time.Sleep(10 * time.Millisecond)
						began := time.Now()
						get[int](b, watched, "SELECT n FROM rooms WHERE id = 1")
						reads = append(reads, time.Since(began))
					}
					return nil
				})
				with += writeRooms(b, watched, c.writers)
				ended, want := time.Now(), get[int64](b, watched, "SELECT sum(n) FROM "+c.table)*benchWatchers/benchRooms
				eventually(b, "all have the last state", func() bool { return seen.Load() == want })
				longest = max(longest, time.Since(ended))
				must(b, read())
			}
			b.ReportMetric(float64(with)/float64(without), "×unwatched")
			b.ReportMetric(float64(longest.Milliseconds()), "last-state-ms")
			reportTimes(b, "read", reads)
		})
	}
}

func BenchmarkWatchIdle(b *testing.B) {
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	db := openRooms(b)
	before := inUse()
	watchRooms(b, db, "rooms")
	each, reads := (inUse()-before)/benchWatchers, db.Stats().Reads
	for b.Loop() {
		time.Sleep(100 * time.Millisecond)
	}
	b.ReportMetric(each, "bytes/watcher")
	b.ReportMetric(float64(db.Stats().Reads-reads), "queries")
}
