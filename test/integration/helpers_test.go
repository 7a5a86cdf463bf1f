package integration

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/litepace/litepace"
)

func open(t *testing.T) *litepace.DB { return openAt(t, filepath.Join(t.TempDir(), "test.db")) }

func openAt(t *testing.T, path string) *litepace.DB {
	db, err := litepace.Open(t.Context(), path, litepace.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func get[T any](t *testing.T, db *litepace.DB, query string) T {
	t.Helper()
	v, err := litepace.Get[T](t.Context(), db, query)
	must(t, err)
	return v
}
