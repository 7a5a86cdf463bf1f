//go:build linux

package torture

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/litepace/litepace"
)

const rowBytes = 1000

// fillRows adds rows whose text is their id, padded with zeros, and whose rank is a permutation of the ids.
func fillRows(t *testing.T, db *litepace.DB, rows int) {
	const batch, prime = 10_000, 1_000_003
	must(t, errorOf(db.Exec(t.Context(), "CREATE TABLE rows(id INTEGER PRIMARY KEY, rank INTEGER, text TEXT)")))
	for first := 0; first < rows; first += batch {
		must(t, errorOf(db.Exec(t.Context(), "INSERT INTO rows SELECT value, value * ? % ?, format('%0*d', ?, value) FROM generate_series(?, ?)",
			prime, rows, rowBytes, first, min(first+batch, rows)-1)))
	}
}

type row struct {
	ID, Rank int
	Text     string
}

var zeros = strings.Repeat("0", rowBytes)

func (r row) check() error {
	if digits := strconv.Itoa(r.ID); r.Text != zeros[len(digits):]+digits {
		return fmt.Errorf("row %d has the text %q", r.ID, r.Text)
	}
	return nil
}

func TestALargeDatabaseStreamsInConstantMemory(t *testing.T) {
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector's own memory would be measured, so make test runs this without it")
	}
	rows, path, counts := sized(80_000, 10_000_000), tempPath(t), newTally(t)
	options := litepace.Options{CacheBytes: sized[int64](1<<20, 64<<20)}
	db := open(t, path, options, "")
	fillRows(t, db, rows)
	must(t, db.Close())
	file, err := os.Stat(path)
	must(t, err)
	counts.add("bytes in the file", int(file.Size()))

	allowedKiB := int(options.CacheBytes>>10)*2 + 16<<10
	db = open(t, path, options, "")
	before, next := measureUsage(t), 0
	for r, err := range litepace.Each[row](t.Context(), db, "SELECT * FROM rows") {
		if err = errors.Join(err, r.check()); err != nil || r.ID != next {
			t.Fatalf("row %d came in place of %d: %v", r.ID, next, err)
		}
		if next++; next%(rows/10) == 1 {
			grown := measureUsage(t).memoryKiB - before.memoryKiB
			if counts.keepLargest("KiB of memory added by Each", grown); grown > allowedKiB {
				t.Fatalf("memory has grown by %d KiB after %d rows", grown, next)
			}
		}
	}
	if counts.add("rows streamed", next); next != rows {
		t.Fatalf("Each ended after %d of %d rows", next, rows)
	}

	// Enough lookups that readers map the file, of which most lies beyond the mapping.
	for random, i := newRandom(0), 0; i < sized(200, 100_000); i++ {
		id := random.IntN(rows)
		if i%100 == 0 {
			must(t, errorOf(db.Exec(t.Context(), "UPDATE rows SET rank = -1 WHERE id = ?", id)))
		}
		r, err := litepace.Get[row](t.Context(), db, "SELECT * FROM rows WHERE id = ?", id)
		if err = errors.Join(err, r.check()); err != nil || r.ID != id || i%100 == 0 && r.Rank != -1 {
			t.Fatalf("looking up row %d gave row %d with rank %d: %v", id, r.ID, r.Rank, err)
		}
		counts.add("lookups", 1)
	}
	must(t, checkIntegrity(db))
}

func TestASortLargerThanTheCache(t *testing.T) {
	rows, counts := sized(4000, 500_000), newTally(t)
	db := open(t, tempPath(t), litepace.Options{CacheBytes: sized[int64](256<<10, 64<<20)}, "")
	fillRows(t, db, rows)
	next := 0
	for r, err := range litepace.Each[row](t.Context(), db, "SELECT * FROM rows ORDER BY rank") {
		if err = errors.Join(err, r.check()); err != nil || r.Rank != next {
			t.Fatalf("rank %d came in place of %d: %v", r.Rank, next, err)
		}
		next++
	}
	if counts.add("bytes sorted", next*rowBytes); next != rows {
		t.Fatalf("the sort gave %d of %d rows", next, rows)
	}
	must(t, errorOf(db.Exec(t.Context(), "CREATE INDEX sorted_on_the_writer ON rows(rank, text)")))
	must(t, checkIntegrity(db))
}

func TestALargeBlob(t *testing.T) {
	blob, path := make([]byte, sized(3<<20, 100<<20)), tempPath(t)
	must(t, errorOf(rand.NewChaCha8([32]byte{byte(*seed)}).Read(blob)))
	options := litepace.Options{CacheBytes: sized[int64](1<<20, 64<<20)}
	db := open(t, path, options, "CREATE TABLE blobs(data BLOB)")
	must(t, errorOf(db.Exec(t.Context(), "INSERT INTO blobs VALUES (?)", blob)))
	for range 2 { // the second time from the file alone
		native, err := litepace.Get[[]byte](t.Context(), db, "SELECT data FROM blobs")
		must(t, err)
		var standard []byte
		must(t, db.SQL().QueryRowContext(t.Context(), "SELECT data FROM blobs").Scan(&standard))
		if !bytes.Equal(native, blob) || !bytes.Equal(standard, blob) {
			t.Fatalf("%d bytes came back changed, as %d and %d bytes", len(blob), len(native), len(standard))
		}
		must(t, db.Close())
		db = open(t, path, options, "")
	}
	newTally(t).add("bytes in the blob", len(blob))
}
