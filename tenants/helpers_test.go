package tenants_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tenants"
)

type DB = litepace.DB

// filesEach is what the budget counts for an open tenant.
const filesEach = 8

var errPlanted = errors.New("planted")

func migrate(ctx context.Context, db *DB) error {
	_, err := db.Exec(ctx, "CREATE TABLE IF NOT EXISTS t(id INTEGER PRIMARY KEY, v)")
	return err
}

func open(t testing.TB, dir string, options tenants.Options, names ...string) *tenants.Set {
	t.Helper()
	if options.Setup == nil {
		options.Setup = migrate
	}
	set, err := tenants.Open(dir, options)
	must(t, err)
	t.Cleanup(func() { must(t, set.Close()) })
	for _, name := range names {
		must(t, set.Create(t.Context(), name))
	}
	return set
}

func add(ctx context.Context, db *DB) error {
	_, err := db.Exec(ctx, "INSERT INTO t(v) VALUES (1)")
	return err
}

func rows(t testing.TB, set *tenants.Set, name string) (n int) {
	t.Helper()
	must(t, set.Use(t.Context(), name, func(ctx context.Context, db *DB) (err error) {
		n, err = litepace.Get[int](ctx, db, "SELECT count(*) FROM t")
		return err
	}))
	return n
}

// hold uses a tenant until release, which then adds a row.
func hold(t testing.TB, set *tenants.Set, name string) (release func() error) {
	held, done := make(chan struct{}), make(chan struct{})
	wait := start(func() error {
		return set.Use(t.Context(), name, func(ctx context.Context, db *DB) error {
			close(held)
			<-done
			return add(ctx, db)
		})
	})
	<-held
	return func() error {
		close(done)
		return wait()
	}
}

func start(fn func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	return func() error { return <-done }
}

func parallel(t testing.TB, n int, fn func(i int) error) {
	t.Helper()
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = fn(i) })
	}
	wg.Wait()
	must(t, errors.Join(errs...))
}

// openIn names the tenants that have a WAL, which goes when they close.
func openIn(dir string) string {
	files, _ := filepath.Glob(filepath.Join(dir, "*-wal"))
	for i, file := range files {
		files[i] = strings.TrimSuffix(filepath.Base(file), ".db-wal")
	}
	return strings.Join(files, " ")
}

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(i))
	}
	return names
}

// descriptors is 0 where the system does not say.
func descriptors() int {
	dir, _ := os.Open("/proc/self/fd")
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return len(names)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func names(t testing.TB, set *tenants.Set) []string {
	t.Helper()
	all, err := set.Names()
	must(t, err)
	return all
}
