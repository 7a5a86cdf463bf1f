//go:build cgo

package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/mattn/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
)

// mattn ignores a key that it does not know, and no PRAGMA reads this one back.
func TestOnlyTheRecipeCompilesInEveryCall(t *testing.T) {
	const calls = 5
	presets := target.Presets()
	for name, want := range map[string]int{target.Baseline: calls, target.Mattn: 1, target.MattnCached: 1} {
		config := presets[slices.IndexFunc(presets, func(p target.Preset) bool { return p.Name == name })].Config
		if got := countCompilations(t, config, calls); got != want {
			t.Errorf("%s compiled %d times, not %d", name, got, want)
		}
	}
}

// countCompilations goes by the authorizer, which SQLite asks only while it compiles.
func countCompilations(t *testing.T, config target.Config, calls int) (count int) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	config.Pool = 1
	db, err := driver{}.Open(t.Context(), filepath.Join(t.TempDir(), "test.db"), config)
	must(err)
	defer db.Close()
	statement := target.Statement{Kind: target.Lookup, SQL: "SELECT 1", Columns: 1}
	pool, err := db.(*sqldb.DB).PoolFor(0, statement)
	must(err)
	conn, err := pool.Conn(t.Context())
	must(err)
	must(conn.Raw(func(raw any) error {
		raw.(*sqlite3.SQLiteConn).RegisterAuthorizer(func(int, string, string, string) int {
			count++
			return sqlite3.SQLITE_OK
		})
		return nil
	}))
	must(conn.Close())

	call, err := db.Bind(0, statement)
	must(err)
	for range calls {
		_, err := call(t.Context(), nil)
		must(err)
	}
	return count
}
