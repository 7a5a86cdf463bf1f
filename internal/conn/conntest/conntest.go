// Package conntest sets up real databases for the tests of the packages above conn.
package conntest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/engine/testengine"
	"github.com/litepace/litepace/internal/value"
)

// BusyTimeout is that of every database. In a testing/synctest bubble it passes at once.
const BusyTimeout = 5 * time.Second

// New returns a database with the empty table t(a UNIQUE), and a connection that may write it.
func New(t *testing.T) (*conn.Database, *conn.Conn) {
	db := &conn.Database{
		Engine: testengine.Engine, Path: filepath.Join(t.TempDir(), "test.db"),
		Profile: conn.Profile{BusyTimeout: BusyTimeout}, MemoryBytes: conn.DefaultMemoryBytes,
	}
	c := Open(t, db, conn.Writer)
	Exec(t, c, "CREATE TABLE t(a UNIQUE)")
	return db, c
}

// Open returns a connection that ends with the test.
func Open(t *testing.T, db *conn.Database, role conn.Role) *conn.Conn {
	c, err := db.Open(t.Context(), role, new(conn.Activity))
	Must(t, err)
	t.Cleanup(func() { Must(t, c.Close()) })
	return c
}

// Exec runs a script.
func Exec(t *testing.T, c *conn.Conn, script string) {
	t.Helper()
	_, err := c.Exec(script, &value.Args{})
	Must(t, err)
}

// Contents returns the values in t, joined by commas.
func Contents(t *testing.T, c *conn.Conn) string {
	t.Helper()
	rows, err := c.Inspect("SELECT ifnull(group_concat(a), '') FROM t")
	Must(t, err)
	return rows[0][0]
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal ends the test on a difference.
func Equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
