package tenants_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tenants"
)

func TestATenantsLife(t *testing.T) {
	dir, ctx := filepath.Join(t.TempDir(), "new"), t.Context()
	set := open(t, dir, tenants.Options{}, "b", "a")
	is(t, set.Create(ctx, "a"), fs.ErrExist)
	is(t, set.Use(ctx, "c", add), fs.ErrNotExist)
	is(t, set.Delete(ctx, "c"), fs.ErrNotExist)
	is(t, set.Use(ctx, "a", func(context.Context, *DB) error { return errPlanted }), errPlanted)
	must(t, errors.Join(set.Use(ctx, "a", add), set.Use(ctx, "b", add), set.Close()))
	_, err := set.Names()
	for _, err := range []error{err, set.Use(ctx, "a", add), set.Create(ctx, "c"), set.Delete(ctx, "a")} {
		is(t, err, litepace.ErrClosed)
	}

	set = open(t, dir, tenants.Options{})
	is(t, set.Create(ctx, "a"), fs.ErrExist)
	equal(t, names(t, set), []string{"a", "b"})
	equal(t, rows(t, set, "a"), 1)
	must(t, errors.Join(set.Delete(ctx, "a"), set.Delete(ctx, "b")))
	is(t, set.Use(ctx, "a", add), fs.ErrNotExist)
	left, _ := os.ReadDir(dir)
	equal(t, len(left), 0)
	must(t, set.Create(ctx, "a"))
	equal(t, rows(t, set, "a"), 0)
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	for _, options := range []tenants.Options{
		{MaxFiles: filesEach - 1}, {CacheBytes: -1}, {Database: litepace.Options{Mode: litepace.Memory}}, {Database: litepace.Options{CacheBytes: 1}},
	} {
		if _, err := tenants.Open(t.TempDir(), options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}

func TestEveryNameHasAFileOfItsOwnOnEverySystem(t *testing.T) {
	good := []string{
		"acme", "Acme", "ACME", "%41cme", "acme.", "acme ", "acme.db", "acme.db-wal", ".acme", "con", "CON", "nul.txt", "com1", "lpt9", "com¹",
		"c:", "a?b=c", "file:a", ":memory:", "*", "a@example.com", "\u00e9", "e\u0301", "x.partial-1", strings.Repeat("É", 32),
	}
	dir := t.TempDir()
	set := open(t, dir, tenants.Options{}, good...)
	for _, name := range good {
		must(t, set.Use(t.Context(), name, add))
		equal(t, rows(t, set, name), 1)
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		stem, _, _ := strings.Cut(entry.Name(), ".db")
		if strings.Trim(stem, "abcdefghijklmnopqrstuvwxyz0123456789%-") != "" || slices.Contains([]string{"con", "com1", "lpt9"}, stem) {
			t.Errorf("the file %s is not safe everywhere", entry.Name())
		}
	}

	for _, stranger := range []string{"Other.db", "%61.db", "%zz.db", "notes.txt", ".db"} {
		must(t, os.WriteFile(filepath.Join(dir, stranger), nil, 0o600))
	}
	must(t, os.Mkdir(filepath.Join(dir, "folder.db"), 0o700))
	is(t, set.Delete(t.Context(), "folder"), fs.ErrNotExist)
	equal(t, names(t, set), slices.Sorted(slices.Values(good)))

	for _, bad := range []string{"", ".", "..", "../a", "a/b", `a\b`, "/a", "a\x00", "a\n", "\xff", strings.Repeat("a", 65)} {
		is(t, set.Create(t.Context(), bad), fs.ErrInvalid)
		is(t, set.Use(t.Context(), bad, add), fs.ErrNotExist)
		is(t, set.Delete(t.Context(), bad), fs.ErrNotExist)
	}
}

func TestSetupHasSucceededBeforeAnyUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, ctx, runs := t.TempDir(), t.Context(), 0
		must(t, open(t, dir, tenants.Options{Setup: func(context.Context, *DB) error { return nil }}, "a", "b").Close())
		set := open(t, dir, tenants.Options{MaxFiles: filesEach, Setup: func(ctx context.Context, db *DB) error {
			time.Sleep(time.Minute)
			if runs++; runs == 1 {
				return errPlanted
			}
			return migrate(ctx, db)
		}})
		is(t, set.Use(ctx, "a", add), errPlanted)
		parallel(t, 5, func(int) error { return set.Use(ctx, "a", add) })
		equal(t, runs, 2)

		equal(t, rows(t, set, "b"), 0)
		equal(t, rows(t, set, "a"), 5)
		equal(t, runs, 3)
		must(t, os.Truncate(filepath.Join(dir, "b.db"), 0)) // as if an old copy were restored
		equal(t, rows(t, set, "b"), 0)
		equal(t, runs, 4)
	})
}

func TestACreateThatFailsLeavesNothing(t *testing.T) {
	var fail func(context.Context) error
	dir := t.TempDir()
	set := open(t, dir, tenants.Options{MaxFiles: filesEach, Setup: func(ctx context.Context, db *DB) error {
		return errors.Join(migrate(ctx, db), fail(ctx))
	}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, fail = range []func(context.Context) error{
		func(context.Context) error { return errPlanted },
		func(context.Context) error { panic(errPlanted) },
		func(ctx context.Context) error { return set.Use(ctx, "a", add) },
		func(ctx context.Context) error { cancel(); return ctx.Err() },
	} {
		func() {
			defer func() { _ = recover() }()
			equal(t, set.Create(ctx, "a") != nil, true)
		}()
		left, _ := os.ReadDir(dir)
		equal(t, len(left), 0)
	}
	fail = func(context.Context) error { return nil }
	must(t, set.Create(t.Context(), "a"))
}

func TestADamagedOrSlowTenantAffectsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, ctx := t.TempDir(), t.Context()
		must(t, os.WriteFile(filepath.Join(dir, "damaged.db"), []byte(strings.Repeat("junk", 2000)), 0o600))
		type stuck struct{}
		set := open(t, dir, tenants.Options{MaxFiles: 2 * filesEach, Setup: func(ctx context.Context, db *DB) error {
			if ctx.Value(stuck{}) != nil {
				<-ctx.Done()
			}
			return migrate(ctx, db)
		}})
		slow := start(func() error { return set.Create(context.WithValue(ctx, stuck{}, true), "slow") })
		synctest.Wait()
		for _, name := range numbered(3) {
			if err := set.Use(ctx, "damaged", add); !strings.Contains(fmt.Sprint(err), "not a database") {
				t.Fatal(err)
			}
			must(t, set.Create(ctx, name))
			func() {
				defer func() { _ = recover() }()
				_ = set.Use(ctx, name, func(context.Context, *DB) error { panic(errPlanted) })
			}()
		}
		must(t, errors.Join(set.Delete(ctx, "damaged"), set.Close()))
		is(t, slow(), context.Canceled)
	})
}

const childVariable = "LITEPACE_TEST_TENANTS"

// TestMain is also a process that creates tenants, and says each step as it comes to it.
func TestMain(m *testing.M) {
	dir := os.Getenv(childVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	input := bufio.NewScanner(os.Stdin)
	step := func() {
		fmt.Println()
		input.Scan()
	}
	set, err := tenants.Open(dir, tenants.Options{
		Database: litepace.Options{OnConnect: func(context.Context, *litepace.Conn) error { step(); return nil }},
		Setup:    func(ctx context.Context, db *DB) error { return inTwoParts(ctx, db, step) },
	})
	check(err)
	check(set.Create(context.Background(), "a"))
	step()
}

func inTwoParts(ctx context.Context, db *DB, step func()) error {
	if _, err := db.Exec(ctx, "CREATE TABLE IF NOT EXISTS first(a)"); err != nil {
		return err
	}
	step()
	return db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
		defer step()
		_, err := tx.Exec(ctx, "CREATE TABLE IF NOT EXISTS t(id INTEGER PRIMARY KEY, v)")
		return err
	})
}

func TestAKillDuringCreateLeavesATenantThatSetupCompletes(t *testing.T) {
	for steps := range 5 { // two connections, two parts of Setup, and the end
		dir := t.TempDir()
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), childVariable+"="+dir), os.Stderr
		input, _ := child.StdinPipe()
		output, _ := child.StdoutPipe()
		must(t, child.Start())
		_, err := input.Write([]byte(strings.Repeat("\n", steps)))
		must(t, err)
		for lines, i := bufio.NewScanner(output), 0; i <= steps; i++ {
			equal(t, lines.Scan(), true)
		}
		must(t, child.Process.Kill())
		_ = child.Wait() // it was killed

		set := open(t, dir, tenants.Options{Setup: func(ctx context.Context, db *DB) error { return inTwoParts(ctx, db, func() {}) }})
		equal(t, names(t, set), []string{"a"})
		must(t, set.Use(t.Context(), "a", add))
	}
}

func TestANewTenantGetsNothingFromAHalfDeletedOne(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	must(t, open(t, first, tenants.Options{}, "a").Use(t.Context(), "a", add))
	wal, err := os.ReadFile(filepath.Join(first, "a.db-wal"))
	must(t, errors.Join(err, os.WriteFile(filepath.Join(second, "a.db-wal"), wal, 0o600)))
	equal(t, rows(t, open(t, second, tenants.Options{}, "a"), "a"), 0)
}
