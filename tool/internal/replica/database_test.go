package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/follow"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

var quiet = slog.New(slog.DiscardHandler)

// world is a file:// replica and its machines, which are directories. Nothing in it runs on a timer.
type world struct {
	*testing.T
	dir string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return &world{t, t.TempDir()}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) pair(machine string) Pair {
	return Pair{DB: filepath.Join(w.dir, machine, "app.db"), Replica: "file://" + filepath.Join(w.dir, "replica")}
}

// lead makes a machine the primary. With a site, it passes for the owner there, and so need not wait.
func (w *world) lead(machine, site string) *database {
	w.Helper()
	d, err := openDatabase(w.Context(), w.pair(machine), quiet)
	w.must(err)
	w.Cleanup(func() { w.crash(d) })
	w.must(errors.Join(d.site.Lock(), d.prepare(w.Context(), lease.Candidate{Time: time.Hour, Site: site})))
	if w.must(d.tryLease(w.Context(), true)); d.holder == nil {
		w.Fatal("the lease is not free")
	}
	w.must(d.takeOver(w.Context(), stream.Schedule{Sync: time.Hour}))
	return d
}

func (w *world) stop(d *database) {
	w.Helper()
	w.must(d.stop(w.Context()))
	d.stream = nil
	d.site.Close()
}

// crash uploads nothing more, and leaves the lease as it is.
func (w *world) crash(d *database) {
	if d.stopServe(); d.stream != nil {
		d.stream.Close()
		d.stream = nil
	}
	d.site.Close()
}

func (w *world) query(path, mode, query string) (text string, err error) {
	db, err := site.Connect(path, mode)
	w.must(err)
	defer db.Close()
	return text, db.QueryRow(query).Scan(&text)
}

func (w *world) commit(d *database, row int) {
	w.Helper()
	_, err := w.query(d.site.Path, "rw", fmt.Sprintf("CREATE TABLE IF NOT EXISTS t(n); INSERT INTO t VALUES (%d); SELECT 1", row))
	w.must(err)
}

func (w *world) sync(d *database, row int) {
	w.Helper()
	w.commit(d, row)
	w.must(d.stream.Sync(w.Context()))
}

const allRows = "SELECT group_concat(n, ' ') FROM t"

func (w *world) holds(path, want string) {
	w.Helper()
	if got, err := w.query(path, "ro", allRows); got != want {
		w.Fatalf("%s holds %q, want %q: %v", path, got, want, err)
	}
}

func (w *world) restores(at time.Time, want string) {
	w.Helper()
	pair := w.pair("")
	pair.DB = filepath.Join(w.TempDir(), "app.db")
	_, err := Restore{Pair: pair, At: at, Log: quiet}.Run(w.Context())
	w.must(err)
	w.holds(pair.DB, want)
}

func (w *world) glob(pattern string) []string {
	names, err := filepath.Glob(filepath.Join(w.dir, pattern))
	w.must(err)
	return names
}

func TestHandoverLosesNothingAndAStaleFileIsSetAside(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "")
	w.commit(a, 1)
	w.stop(a)
	b := w.lead("b", "")
	w.commit(b, 2)
	w.stop(b)
	w.holds(w.lead("a", "").site.Path, "1 2")
	w.holds(w.glob("a/app.db.set-aside-*/app.db")[0], "1")
}

func TestRestartKeepsCommitsThatWereNotUploaded(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "")
	w.sync(a, 1)
	w.commit(a, 2)
	w.crash(a)
	w.restores(time.Time{}, "1")
	w.lead("a", "")
	w.restores(time.Time{}, "1 2")
}

func TestFileThatLostItsWALIsNotTrusted(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "")
	w.sync(a, 1)
	old, err := os.ReadFile(a.site.Path + "-wal")
	w.must(err)
	main, err := os.ReadFile(a.site.Path)
	w.must(err)
	w.sync(a, 2)
	w.crash(a)
	w.must(errors.Join(os.WriteFile(a.site.Path, main, 0o600), os.WriteFile(a.site.Path+"-wal", old, 0o600)))
	w.holds(w.lead("a", "").site.Path, "1 2")
}

func TestDeposedPrimaryConfirmsNothing(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "one")
	w.sync(a, 1)
	b := w.lead("b", "one")
	w.commit(a, 2)
	if err := a.stream.Sync(w.Context()); !errors.Is(err, lease.ErrTaken) {
		t.Fatal(err)
	}
	w.sync(b, 3)
	w.restores(time.Time{}, "1 3")
}

func TestEverySyncCoversItsOwnCommit(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "")
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() { w.sync(a, 1) })
	}
	clients.Wait()
	w.crash(a)
	w.restores(time.Time{}, "1 1 1 1 1 1 1 1")
}

func TestRestoreToATimeInAnEarlierTerm(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "")
	w.sync(a, 1)
	time.Sleep(3 * time.Millisecond) // files are dated to the millisecond
	between := time.Now()
	time.Sleep(3 * time.Millisecond)
	w.sync(a, 2)
	w.stop(a)
	w.sync(w.lead("b", ""), 3)
	w.restores(between, "1")
	w.restores(time.Now(), "1 2 3")
}

func TestRestoreNamesAMissingOrDamagedFile(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "")
	w.sync(a, 1)
	w.sync(a, 2)
	w.crash(a)
	for _, name := range w.glob("replica/terms/*/ltx/*/*.ltx") {
		content, err := os.ReadFile(name)
		w.must(err)
		for want, damage := range map[string]func() error{
			"is missing": func() error { return os.Remove(name) },
			"is damaged": func() error { return os.WriteFile(name, content[:len(content)-9], 0o600) },
		} {
			w.must(damage())
			if _, err := (Restore{Pair: w.pair("b"), Log: quiet}).Run(w.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %s: %v", name, want, err)
			}
			w.must(os.WriteFile(name, content, 0o600))
		}
	}
}

func TestFollowerCrossesAFailover(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "")
	w.sync(a, 1)
	ctx, cancel := context.WithCancel(w.Context())
	ended, pair := make(chan error), w.pair("f")
	go func() {
		ended <- follow.Run(ctx, follow.Config{DB: pair.DB, Replica: pair.Replica, Interval: time.Millisecond, Log: quiet})
	}()
	defer func() { cancel(); w.must(<-ended) }()
	reaches := func(want string) {
		for patience := time.Now().Add(time.Minute); time.Now().Before(patience); time.Sleep(time.Millisecond) {
			if got, _ := w.query(pair.DB, "ro", allRows); got == want {
				break
			}
		}
		w.holds(pair.DB, want)
	}
	reaches("1")
	w.sync(a, 2)
	reaches("1 2")
	w.stop(a)
	w.sync(w.lead("b", ""), 3)
	reaches("1 2 3")
}
