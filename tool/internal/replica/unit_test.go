package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	library "github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replica/follow"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/primary"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/standby"
	"github.com/litepace/litepace/tool/internal/replica/upkeep"
)

var quiet = slog.New(slog.DiscardHandler)

// world is a file:// replica and its machines, which are directories. Nothing in it runs on a timer.
type world struct {
	*testing.T
	dir      string
	schedule upkeep.Schedule
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return &world{t, t.TempDir(), upkeep.Schedule{Sync: time.Hour, Snapshot: time.Hour, Retention: time.Hour, FineRetention: time.Hour}}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) pair(machine string) Pair {
	return Pair{Path: filepath.Join(w.dir, machine, "app.db"), Replica: "file://" + filepath.Join(w.dir, "replica")}
}

// node is a supervisor without an application.
type node struct {
	*unit
	path string
}

func (w *world) open(pair Pair, candidate lease.Candidate) *node {
	w.Helper()
	u, err := openUnit(w.Context(), pair, quiet)
	w.must(err)
	n := &node{u, u.home.Path}
	u.copies = standby.Keep(u.home, u.store, quiet)
	w.Cleanup(func() { w.crash(n) })
	candidate.Time = time.Hour
	w.must(errors.Join(u.home.Lock(), u.prepare(w.Context(), candidate, false)))
	_, err = u.lockSite()
	w.must(err)
	return n
}

func (w *world) tryLead(n *node) error {
	w.Helper()
	if has, err := n.standBy(w.Context(), true); err != nil {
		return err
	} else if !has {
		w.Fatal("the lease is not free")
	}
	defer n.copies.Stop()
	return n.takeOver(w.Context(), primary.Config{Schedule: w.schedule})
}

// lead makes a machine the primary. With a site, it passes for the owner there, and so need not wait.
func (w *world) lead(machine, site string) *node {
	w.Helper()
	n := w.open(w.pair(machine), lease.Candidate{Site: site})
	w.must(w.tryLead(n))
	return n
}

func (w *world) stop(n *node) {
	w.Helper()
	w.must(n.stop(w.Context()))
	n.primary = nil
	n.close()
}

// crash leaves the files and the lease as kill -9 would, by putting back a copy of them after a stop without uploads.
func (w *world) crash(n *node) {
	if n.stopJoin(); n.primary != nil {
		n.primary.Abort(errors.New("crashed"))
		dir, kept := filepath.Dir(n.home.Dir), filepath.Join(w.dir, "kept")
		w.must(exec.Command("cp", "-a", dir, kept).Run())
		n.primary.Close()
		n.primary = nil
		n.close()
		w.must(errors.Join(os.RemoveAll(dir), os.Rename(kept, dir)))
	}
	n.close()
}

func (w *world) query(path, mode, query string) (text string, err error) {
	db, err := site.Connect(path, mode)
	w.must(err)
	defer db.Close()
	return text, db.QueryRow(query).Scan(&text)
}

func (w *world) commit(d *node, row int) {
	w.Helper()
	_, err := w.query(d.path, "rw", fmt.Sprintf("CREATE TABLE IF NOT EXISTS t(n); INSERT INTO t VALUES (%d); SELECT 1", row))
	w.must(err)
}

func (w *world) sync(d *node, row int) {
	w.Helper()
	w.commit(d, row)
	w.must(w.ask(d.path, library.Sync))
}

func (w *world) ask(path string, request library.Request) error {
	line := library.Line{Database: path}
	defer line.Close()
	_, err := line.Ask(w.Context(), request)
	return err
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
	pair.Path = filepath.Join(w.TempDir(), "app.db")
	_, err := Restore{Pair: pair, At: at, Log: quiet}.Run(w.Context())
	w.must(err)
	w.holds(pair.Path, want)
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
	w.holds(w.lead("a", "").path, "1 2")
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
	old, err := os.ReadFile(a.path + "-wal")
	w.must(err)
	main, err := os.ReadFile(a.path)
	w.must(err)
	w.sync(a, 2)
	w.crash(a)
	w.must(errors.Join(os.WriteFile(a.path, main, 0o600), os.WriteFile(a.path+"-wal", old, 0o600)))
	w.holds(w.lead("a", "").path, "1 2")
}

func TestDeposedPrimaryConfirmsNothing(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "one")
	w.sync(a, 1)
	b := w.lead("b", "one")
	w.commit(a, 2)
	if err := w.ask(a.path, library.Sync); err == nil || !errors.Is(a.failure(), lease.ErrTaken) {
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
		ended <- follow.Run(ctx, follow.Config{Path: pair.Path, Replica: pair.Replica, Interval: time.Millisecond, Log: quiet})
	}()
	defer func() { cancel(); w.must(<-ended) }()
	reaches := func(want string) {
		for patience := time.Now().Add(time.Minute); time.Now().Before(patience); time.Sleep(time.Millisecond) {
			if got, _ := w.query(pair.Path, "ro", allRows); got == want {
				break
			}
		}
		w.holds(pair.Path, want)
	}
	reaches("1")
	w.sync(a, 2)
	reaches("1 2")
	w.stop(a)
	w.sync(w.lead("b", ""), 3)
	reaches("1 2 3")
}
