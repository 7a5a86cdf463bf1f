package litepace_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

// stored has a field for each kind of Go value whose stored form the library chooses.
type stored struct {
	ID     int64
	At     time.Time
	Millis litepace.UnixMilli
	Doc    litepace.JSON[map[string][]int]
	Flag   bool
	Key    [4]byte
	Empty  []byte
	Wait   time.Duration
	Note   *string
}

// testdata/format1.db was written by the first release, and is never written again.
// Its table others holds one instant as other drivers and SQLite itself write it.
func TestFormat1StaysInUse(t *testing.T) {
	at := time.Date(2026, 1, 31, 14, 5, 6, 7_000_080, time.UTC)
	want := stored{
		ID: 1, At: at, Millis: litepace.UnixMilli(at.Truncate(time.Millisecond)),
		Doc:  litepace.JSON[map[string][]int]{V: map[string][]int{"é": {1, 2}}},
		Flag: true, Key: [4]byte{0, 1, 2, 255}, Empty: []byte{}, Wait: time.Second,
	}
	copyOfFixture := func() string {
		data, err := os.ReadFile(filepath.Join("testdata", "format1.db"))
		must(t, err)
		path := tempPath(t)
		must(t, os.WriteFile(path, data, 0o666))
		return path
	}

	for _, mode := range []litepace.Mode{litepace.ReadWrite, litepace.ReadOnly, litepace.Immutable, litepace.Memory} {
		db := openAt(t, copyOfFixture(), litepace.Options{Mode: mode}, "")
		equal(t, get[stored](t, db, "SELECT * FROM stored"), want)
		equal(t, get[string](t, db, "SELECT body FROM search WHERE search MATCH 'opening'"), "stored data keeps opening")
		instants, err := litepace.Select[time.Time](t.Context(), db, "SELECT at FROM others")
		must(t, err)
		equal(t, instants, slices.Repeat([]time.Time{at.Truncate(time.Second)}, 5))
	}

	// A new row must equal the old one in SQL, or lookups and order would differ between them.
	db := openAt(t, copyOfFixture(), litepace.Options{}, "")
	want.ID, want.At = 2, at.In(time.FixedZone("", 9*3600))
	must(t, errorOf(litepace.InsertMany(t.Context(), db, "stored", []stored{want})))
	equal(t, get[int](t, db, "SELECT count(*) FROM (SELECT DISTINCT at, millis, doc, flag, key, empty, wait, note FROM stored)"), 1)
	equal(t, get[int](t, db, "SELECT count(*) FROM stored WHERE at = ?", at), 2)
	equal(t, get[string](t, db, "PRAGMA integrity_check"), "ok")
}
