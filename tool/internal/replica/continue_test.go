package replica

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	library "github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/primary"
	"github.com/litepace/litepace/tool/internal/replica/site"
)

// ballast makes an upload of the whole database stand out.
func (w *world) ballast(path string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o777))
	_, err := w.query(path, "rwc", "PRAGMA journal_mode = wal; CREATE TABLE ballast AS SELECT randomblob(300000); SELECT 1")
	w.must(err)
}

func (w *world) wholeUploads(want int) {
	w.Helper()
	var whole []string
	for _, name := range append(w.glob("replica/terms/*/ltx/*/*.ltx"), w.glob("replica/databases/*/terms/*/ltx/*/*.ltx")...) {
		if info, err := os.Stat(name); err == nil && info.Size() > 300000 {
			whole = append(whole, name)
		}
	}
	if len(whole) != want {
		w.Fatalf("the whole database was uploaded as %s, want %d times", whole, want)
	}
}

func (w *world) exec(path, sql string) {
	w.Helper()
	_, err := w.query(path, "rw", sql+"; SELECT 1")
	w.must(err)
}

// These rest on Litestream going on from the place in the WAL that its last file names.
func TestStartUploadsTheWholeDatabaseOnlyWhenInDoubt(t *testing.T) {
	const fill = "CREATE TABLE filler AS SELECT zeroblob(5 << 20); DROP TABLE filler"
	for name, c := range map[string]struct {
		between func(w *world, a *node)
		on      string
		rows    string
		whole   int
	}{
		"after a stop":       {func(w *world, a *node) { w.commit(a, 2); w.stop(a) }, "a", "1 2 9", 1},
		"after a crash":      {func(w *world, a *node) { w.commit(a, 2); w.crash(a) }, "a", "1 2 9", 1},
		"on another machine": {func(w *world, a *node) { w.commit(a, 2); w.stop(a) }, "b", "1 2 9", 1},
		"after a crash just after a checkpoint": {func(w *world, a *node) {
			w.exec(a.path, fill)
			w.must(w.ask(a.path, library.Checkpoint))
			w.commit(a, 2)
			w.crash(a)
		}, "a", "1 2 9", 1},
		"after an edit": {func(w *world, a *node) { w.stop(a); w.commit(a, 2) }, "a", "1 2 9", 2},
		"after a crash and a checkpoint over a commit": {func(w *world, a *node) {
			w.commit(a, 2)
			w.crash(a)
			w.keepWAL(a.path, "PRAGMA wal_checkpoint(RESTART); CREATE TABLE other(x)")
		}, "a", "1 2 9", 2},
		"with an older copy in its place": {func(w *world, a *node) {
			w.stop(a)
			old, err := os.ReadFile(a.path)
			w.must(err)
			a = w.lead("a", "")
			w.commit(a, 2)
			w.stop(a)
			w.must(os.WriteFile(a.path, old, 0o600))
		}, "a", "1 2 9", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.ballast(w.pair("a").Path)
			a := w.lead("a", "")
			w.sync(a, 1)
			c.between(w, a)
			w.sync(w.lead(c.on, ""), 9)
			w.restores(time.Time{}, c.rows)
			w.wholeUploads(c.whole)
		})
	}
}

// keepWAL writes as a process does that is then killed.
func (w *world) keepWAL(path, sql string) {
	w.Helper()
	reader, err := site.Connect(path, "ro")
	w.must(err)
	defer reader.Close()
	_, err = reader.Exec("PRAGMA schema_version")
	w.must(err)
	w.exec(path, sql)
}

func (w *world) standBy(machine string) *node {
	w.Helper()
	n := w.open(w.pair(machine), lease.Candidate{})
	for patience := time.Now().Add(time.Minute); n.status()[0].RestoredAt.IsZero(); time.Sleep(time.Millisecond) {
		if _, err := n.standBy(w.Context(), false); err != nil || time.Now().After(patience) {
			w.Fatal(err, n.status())
		}
	}
	return n
}

func TestTakeoverNeedsNoSnapshotUnlessTheCopyWasTouched(t *testing.T) {
	for name, touched := range map[string]bool{"kept": false, "touched": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.lead("a", "")
			w.sync(a, 1)
			w.standBy("b").close() // the next standby there goes on with its copy
			w.sync(a, 2)
			if touched {
				w.exec(filepath.Join(w.dir, "b/.app.db-litepace/standby/copy"), "CREATE TABLE other(x); DELETE FROM t")
			} else {
				w.must(os.Remove(w.glob("replica/terms/*/ltx/9/*.ltx")[0]))
			}
			b := w.standBy("b")
			if len(w.glob("b/app.db*")) > 0 {
				t.Fatal("the copy is in place without the lease")
			}
			w.commit(a, 3)
			w.stop(a)
			w.must(w.tryLead(b))
			w.holds(b.path, "1 2 3")
			if _, err := w.query(b.path, "ro", "SELECT count(*) FROM other"); err == nil {
				t.Error("the change to the copy is served")
			}
		})
	}
}

func TestDatabaseThatRestsIsWokenByACommit(t *testing.T) {
	w := newWorld(t)
	pair := w.pair("a")
	path := pair.Path
	pair.Path, pair.Directory = filepath.Dir(path), true
	w.ballast(path)
	for row, whole := range []int{1, 1, 1, 2} {
		n := w.open(pair, lease.Candidate{})
		w.must(w.tryLead(n))
		if files := len(w.glob("replica/databases/*/terms/*")); row > 0 && files != row {
			t.Fatalf("a database that rests was uploaded in %d of %d terms", files, row+1)
		}
		n.path = path
		if whole == 1 {
			w.keepWAL(path, fmt.Sprintf("CREATE TABLE IF NOT EXISTS t(n); INSERT INTO t VALUES (%d)", row))
		} else { // closing it checkpoints
			w.commit(n, row)
		}
		w.must(w.ask(path, library.Sync))
		w.stop(n)
		w.wholeUploads(whole)
	}
	restored := filepath.Join(w.dir, "restored.db")
	_, err := Restore{Pair: Pair{Path: restored, Replica: pair.Replica}, Name: "app.db", Log: quiet}.Run(w.Context())
	w.must(err)
	w.holds(restored, "0 1 2 3")
}

// A disk that is put back to an earlier state must not pass its own commits off as the replica's.
func TestOldDiskThatServedAloneIsNotContinued(t *testing.T) {
	w := newWorld(t)
	a := w.lead("a", "")
	w.sync(a, 1)
	w.must(exec.Command("cp", "-a", filepath.Join(w.dir, "a"), filepath.Join(w.dir, "image")).Run())
	w.sync(a, 2)
	w.stop(a)
	w.must(errors.Join(os.RemoveAll(filepath.Join(w.dir, "a")), os.Rename(filepath.Join(w.dir, "image"), filepath.Join(w.dir, "a"))))
	for range 3 {
		a = w.open(w.pair("a"), lease.Candidate{Single: true})
		started, err := primary.StartAlone(w.Context(), primary.Config{Home: a.home, Schedule: w.schedule, Log: quiet}, a.home.Memory().Replica)
		w.must(err)
		w.commit(a, 7)
		started.Close()
		a.close()
	}
	w.holds(w.lead("a", "").path, "1 2")
	w.holds(w.glob("a/app.db.set-aside-*/app.db")[0], "1 7 7 7")
}
