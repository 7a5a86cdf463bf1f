//go:build cgo && linux

package tenants_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tenants"
)

// Each benchmark reports the figures of one row of the table in docs/tenants.md.
// Those of memory are the whole process's, so run them one at a time.

const (
	benchRows = 1000
	lookup    = "SELECT v FROM t WHERE id = ?"
	update    = "UPDATE t SET v = hex(randomblob(50)) WHERE id = ?"
)

// filled returns a directory of closed tenants.
func filled(b *testing.B, count int) (dir string, names []string) {
	dir, names = b.TempDir(), numbered(count)
	set := open(b, dir, tenants.Options{}, "0")
	must(b, set.Use(b.Context(), "0", func(ctx context.Context, db *DB) error {
		_, err := db.Exec(ctx, "INSERT INTO t SELECT value, hex(randomblob(50)) FROM generate_series(0, ?)", benchRows-1)
		return err
	}))
	must(b, set.Close())
	contents, err := os.ReadFile(filepath.Join(dir, "0.db"))
	must(b, err)
	for _, name := range names {
		must(b, os.WriteFile(filepath.Join(dir, name+".db"), contents, 0o600))
	}
	return dir, names
}

func read(ctx context.Context, db *DB) error {
	_, err := litepace.Get[string](ctx, db, lookup, rand.N(benchRows))
	return err
}

func write(ctx context.Context, db *DB) error {
	_, err := db.Exec(ctx, update, rand.N(benchRows))
	return err
}

func openMattn(b *testing.B, dir, name string) *sql.DB {
	std, err := sql.Open("sqlite3", filepath.Join(dir, name+".db")+"?_journal=WAL&_sync=NORMAL&_busy_timeout=5000&_fk=1")
	must(b, err)
	return std
}

func megabytes(field string) (mb float64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(rest, &mb)
	return mb * 1024 / 1e6
}

// BenchmarkSkewed has 64 clients choose among 10,000 tenants by Zipf's law. A tenth of the requests write.
func BenchmarkSkewed(b *testing.B) {
	dir, all := filled(b, 10_000)
	set := open(b, dir, tenants.Options{})
	var requests atomic.Int64
	most := 0
	for b.Loop() {
		end := time.Now().Add(time.Second)
		parallel(b, 65, func(client int) (err error) {
			tenant := rand.NewZipf(rand.New(rand.NewPCG(rand.Uint64(), 0)), 1.1, 1, uint64(len(all)-1))
			for err == nil && time.Now().Before(end) {
				switch {
				case client == 0:
					most = max(most, descriptors())
					time.Sleep(10 * time.Millisecond)
				case requests.Add(1)%10 == 0:
					err = set.Use(b.Context(), all[tenant.Uint64()], write)
				default:
					err = set.Use(b.Context(), all[tenant.Uint64()], read)
				}
			}
			return err
		})
	}
	b.ReportMetric(float64(requests.Load())/b.Elapsed().Seconds(), "requests/s")
	b.ReportMetric(megabytes("VmHWM"), "peak-MB")
	b.ReportMetric(float64(most), "descriptors")
}

// BenchmarkIdle opens 500 databases, has four clients at a time use each, and leaves them for 15 s.
func BenchmarkIdle(b *testing.B) {
	run := func(name string, open func(b *testing.B, dir, name string) (use, end func() error)) {
		b.Run(name, func(b *testing.B) {
			dir, all := filled(b, 500)
			for _, name := range all {
				use, end := open(b, dir, name)
				b.Cleanup(func() { must(b, end()) })
				parallel(b, 4, func(int) (err error) {
					for i := 0; i < 10 && err == nil; i++ {
						err = use()
					}
					return err
				})
			}
			for b.Loop() {
				time.Sleep(15 * time.Second)
			}
			b.ReportMetric(megabytes("VmRSS"), "MB")
			b.ReportMetric(float64(descriptors()), "descriptors")
		})
	}
	run("litepace", func(b *testing.B, dir, name string) (use, end func() error) {
		db, err := litepace.Open(b.Context(), filepath.Join(dir, name+".db"), litepace.Options{})
		must(b, err)
		return func() error { return errors.Join(read(b.Context(), db), write(b.Context(), db)) }, db.Close
	})
	run("mattn", func(b *testing.B, dir, name string) (use, end func() error) {
		std := openMattn(b, dir, name)
		return func() error {
			_, err := std.Exec(update, rand.N(benchRows))
			return errors.Join(err, std.QueryRow(lookup, rand.N(benchRows)).Scan(new(string)))
		}, std.Close
	})
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func timed(fn func()) float64 {
	began := time.Now()
	fn()
	return time.Since(began).Seconds()
}

// BenchmarkOpenTenant lets the smallest requests to a tenant take turns with those to a plain DB.
func BenchmarkOpenTenant(b *testing.B) {
	for name, request := range map[string]func(context.Context, *DB) error{"read": read, "write": write} {
		for _, clients := range []int{1, runtime.GOMAXPROCS(0)} {
			b.Run(fmt.Sprintf("%s/clients=%d", name, clients), func(b *testing.B) {
				dir, _ := filled(b, 2)
				set, ctx := open(b, dir, tenants.Options{}), b.Context()
				db, err := litepace.Open(ctx, filepath.Join(dir, "1.db"), litepace.Options{})
				must(b, err)
				defer db.Close()
				turn := func(call func() error) float64 {
					return timed(func() {
						parallel(b, clients, func(int) (err error) {
							for i := 0; i < 1000 && err == nil; i++ {
								err = call()
							}
							return err
						})
					})
				}
				var ratios []float64
				for b.Loop() {
					ratios = append(ratios, turn(func() error { return request(ctx, db) })/turn(func() error { return set.Use(ctx, "0", request) }))
				}
				b.ReportMetric(median(ratios), "×plain")
			})
		}
	}
}

// BenchmarkClosedTenant times a lookup in a tenant that Setup has seen and that was evicted, in a Set that is full.
func BenchmarkClosedTenant(b *testing.B) {
	dir, all := filled(b, 200)
	theirs, _ := filled(b, 200)
	set := open(b, dir, tenants.Options{})
	for _, name := range all {
		must(b, set.Use(b.Context(), name, read))
	}
	var ours, mattn []float64
	for b.Loop() {
		name := all[len(ours)%len(all)]
		time.Sleep(2 * time.Millisecond) // for the last eviction
		var std *sql.DB
		mattn = append(mattn, timed(func() {
			std = openMattn(b, theirs, name)
			must(b, std.QueryRow(lookup, 1).Scan(new(string)))
		}))
		must(b, std.Close())
		time.Sleep(2 * time.Millisecond)
		ours = append(ours, timed(func() { must(b, set.Use(b.Context(), name, read)) }))
	}
	b.ReportMetric(median(ours)*1e6, "µs")
	b.ReportMetric(median(mattn)*1e6, "mattn-µs")
	b.ReportMetric(median(ours)/median(mattn), "×mattn")
}
