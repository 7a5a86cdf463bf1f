package litepace_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/litepace/litepace"
)

// These are for profiling. The comparisons with other drivers are in the tool.

type point struct{ ID, X, Y int64 }

func openPoints(t testing.TB, rows int) *DB {
	db := open(t, "CREATE TABLE points(id INTEGER PRIMARY KEY, x INTEGER, y INTEGER)")
	exec(t, db, "INSERT INTO points SELECT value, value * 1000, value * 2000 FROM generate_series(1, ?)", rows)
	return db
}

func BenchmarkGet(b *testing.B) {
	db := openPoints(b, 1000)
	exec(b, db, "PRAGMA wal_checkpoint(TRUNCATE)")
	b.ReportAllocs()
	b.SetParallelism(50)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			id := 1 + rand.Int64N(1000)
			if p, err := litepace.Get[point](b.Context(), db, "SELECT * FROM points WHERE id = ?", id); err != nil || p.ID != id {
				b.Error(p, err)
			}
		}
	})
}

func BenchmarkSelect(b *testing.B) {
	db := openPoints(b, 1000)
	b.ReportAllocs()
	for b.Loop() {
		if all, err := litepace.Select[point](b.Context(), db, "SELECT * FROM points"); err != nil || len(all) != 1000 {
			b.Fatal(len(all), err)
		}
	}
}

func BenchmarkExec(b *testing.B) {
	db := openPoints(b, 0)
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := db.Exec(b.Context(), "INSERT INTO points(x, y) VALUES (?, ?)", 1, 2); err != nil {
				b.Error(err)
			}
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	db := openPoints(b, 0)
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if err := db.Write(b.Context(), func(ctx context.Context, tx *Tx) error {
				return errorOf(tx.Exec(ctx, "INSERT INTO points(x, y) VALUES (?, ?)", 1, 2))
			}); err != nil {
				b.Error(err)
			}
		}
	})
}

func BenchmarkInsertMany(b *testing.B) {
	for _, size := range []int{8, 10_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			db, rows := openPoints(b, 0), make([]point, size)
			b.ReportAllocs()
			for b.Loop() {
				if n, err := litepace.InsertMany(b.Context(), db, "points", rows); err != nil || n != int64(size) {
					b.Fatal(n, err)
				}
			}
		})
	}
}

func BenchmarkSelectText(b *testing.B) {
	type named struct {
		point
		Name string
	}
	db := openPoints(b, 1000)
	exec(b, db, "ALTER TABLE points ADD name TEXT; UPDATE points SET name = 'point ' || id")
	b.ReportAllocs()
	for b.Loop() {
		if all, err := litepace.Select[named](b.Context(), db, "SELECT * FROM points"); err != nil || len(all) != 1000 {
			b.Fatal(len(all), err)
		}
	}
}
