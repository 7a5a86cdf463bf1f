package litepace_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

type (
	DB = litepace.DB
	Tx = litepace.Tx
)

// patience bounds waits for things that must happen. It is not a speed target.
const patience = 30 * time.Second

const items = "CREATE TABLE items(id INTEGER PRIMARY KEY, name TEXT UNIQUE)"

// runaway never ends by itself.
const runaway = "WITH RECURSIVE forever(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM forever) "

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "test.db") }

func open(t testing.TB, schema string) *DB {
	t.Helper()
	return openAt(t, tempPath(t), litepace.Options{}, schema)
}

func openAt(t testing.TB, path string, options litepace.Options, schema string) *DB {
	t.Helper()
	if options.Logger == nil {
		options.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	db, err := litepace.Open(t.Context(), path, options)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	if schema != "" {
		exec(t, db, schema)
	}
	return db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t testing.TB, q litepace.Querier, query string, args ...any) litepace.Result {
	t.Helper()
	result, err := q.Exec(t.Context(), query, args...)
	must(t, err)
	return result
}

func get[T any](t testing.TB, q litepace.Querier, query string, args ...any) T {
	t.Helper()
	v, err := litepace.Get[T](t.Context(), q, query, args...)
	must(t, err)
	return v
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func mentions(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one that mentions %q", err, part)
		}
	}
}

// errorOf drops the value of a call.
func errorOf[T any](_ T, err error) error { return err }

func names(t testing.TB, q litepace.Querier) string {
	t.Helper()
	return get[string](t, q, "SELECT coalesce(group_concat(name, ' ' ORDER BY name), '') FROM items")
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

// parallel runs fn on n goroutines and fails the test with their errors.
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

// start runs fn in the background and returns a function that waits for its result.
func start(fn func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	return sync.OnceValue(func() error { return <-done })
}

// holdWriter keeps the writer until the returned function is called, and then rolls back.
func holdWriter(t testing.TB, db *DB) (release func()) {
	held, done := make(chan struct{}), make(chan struct{})
	wait := start(func() error {
		return db.Write(context.Background(), func(context.Context, *Tx) error {
			close(held)
			<-done
			return errPlanted
		})
	})
	<-held
	release = sync.OnceFunc(func() {
		close(done)
		is(t, wait(), errPlanted)
	})
	t.Cleanup(release)
	return release
}

var errPlanted = errors.New("planted")

// inOneGroup queues the calls in order behind a held writer, so that they share a
// transaction, and returns their errors.
func inOneGroup(t testing.TB, db *DB, calls ...func() error) []error {
	t.Helper()
	withoutGroupAge(t)
	release := holdWriter(t, db)
	var waits []func() error
	for _, call := range calls {
		queued := db.Stats().WriteWaits
		waits = append(waits, start(call))
		eventually(t, "the call is queued", func() bool { return db.Stats().WriteWaits > queued })
	}
	release()
	errs := make([]error, len(calls))
	for i, wait := range waits {
		errs[i] = wait()
	}
	return errs
}

func execs(db *DB, query string, args ...any) func() error {
	return func() error { return errorOf(db.Exec(context.Background(), query, args...)) }
}

func inserts(db *DB, name string) func() error {
	return execs(db, "INSERT INTO items(name) VALUES (?)", name)
}

func writes(db *DB, fn func(context.Context, *Tx) error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v", cause)
			}
		}()
		return db.Write(context.Background(), fn)
	}
}

// logBuffer collects a database's log.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// writeEmptyDatabase writes a database that is not in WAL mode: https://sqlite.org/fileformat.html
func writeEmptyDatabase(t testing.TB, path string, pageSize int) {
	page := make([]byte, pageSize)
	copy(page, "SQLite format 3\x00")
	copy(page[16:], []byte{byte(pageSize >> 8), byte(pageSize >> 16), 1, 1, 0, 64, 32, 32})
	page[31] = 1 // one page
	copy(page[100:], []byte{13, 0, 0, 0, 0, byte(pageSize >> 8), 0})
	must(t, os.WriteFile(path, page, 0o600))
}

// copyFiles copies a database as a crash would leave it, and returns the copy's path.
func copyFiles(t testing.TB, path string, suffixes ...string) string {
	copyPath := tempPath(t)
	for _, suffix := range suffixes {
		content, err := os.ReadFile(path + suffix)
		must(t, err)
		must(t, os.WriteFile(copyPath+suffix, content, 0o600))
	}
	return copyPath
}
