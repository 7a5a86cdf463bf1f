//go:build e2e && unix

package drill

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// mark returns a time after every commit that is synced, and before any later one.
func mark() string {
	defer time.Sleep(5 * time.Millisecond)
	time.Sleep(5 * time.Millisecond)
	return time.Now().Format(time.RFC3339Nano)
}

func TestDrillRestoreToPastTimes(t *testing.T) {
	w := newS3World(t)
	before := mark()
	primary := w.first(size(1, 100), "--lease", shortLease().String(), "--sync-interval", "1h")
	standby := w.standby("b", "--lease", shortLease().String())
	rowsAt := map[string]string{}
	work := func(n *node) {
		load := n.startLoad(2).progress(true)
		time.Sleep(size(0, 2*time.Second))
		load.flawless()
		n.do("exec", "DELETE FROM entries WHERE id % 3 = 0; UPDATE total SET entries = (SELECT count(*) FROM entries)")
		n.commit()
		rowsAt[mark()] = n.entries()
	}
	work(primary)
	work(primary)
	atFork := primary.entries()
	primary.do("exec", enter(1)) // the failover loses it, so it was never part of the history
	primary.kill()
	rowsAt[mark()] = atFork
	work(standby.serves())
	standby.commit(2)

	var took []time.Duration
	for at, rows := range rowsAt {
		began := time.Now()
		w.equal(w.restored(allEntries, "--at", at), rows)
		took = append(took, time.Since(began))
	}
	w.restore(w.db("c"), "--at", before).exits(1, "nothing is kept from", "the oldest state of term 1")

	list := w.litepace("restore", "--replica", w.replica, "--list").exits(0)
	terms := regexp.MustCompile(`(?m)^\d +(\S+Z) +(\S+Z) +\d+$`).FindAllStringSubmatch(list, -1)
	w.equal(len(terms), 2)
	w.equal(w.restored(allEntries, "--at", terms[0][1]), "")
	w.equal(w.restored(allEntries, "--at", terms[1][1]), atFork)
	w.equal(w.restored(allEntries, "--at", terms[1][2]), standby.entries())
	w.figure("%d times, exactly their rows; a verified restore of %d MB took %v", len(rowsAt), size(1, 100), quantile(took, 0.5))
}

func TestDrillDamagedReplica(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1)
	primary.startLoad(2).progress(true).progress(true).flawless()
	want := primary.entries()
	primary.stop()

	glob := func(pattern string) []string {
		files, err := filepath.Glob(w.path("replica", pattern))
		w.must(err)
		return files
	}
	changes := glob("terms/*/ltx/0/*.ltx")
	files := map[string]string{
		"the lease record": w.path("replica", "lease.json"), "the snapshot": glob("terms/*/ltx/9/*.ltx")[0],
		"a change": changes[len(changes)/2], "the last change": changes[len(changes)-1],
	}
	damages := map[string]func(path string, content []byte) error{
		"missing":   func(path string, _ []byte) error { return os.Remove(path) },
		"empty":     func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut short": func(path string, content []byte) error { return os.Truncate(path, int64(len(content)-9)) },
		"garbled": func(path string, content []byte) error {
			middle := len(content) / 2
			return os.WriteFile(path, append(append(content[:middle:middle], "\x00\xff\x00\xff"...), content[middle+4:]...), 0o666)
		},
	}
	clear := regexp.MustCompile(`is missing|is damaged`)
	refused := func(what string, p *process) {
		if said := p.exits(1); !clear.MatchString(said) {
			w.Errorf("%s: %s", what, said)
		}
		if _, err := os.Stat(w.db("b")); err == nil {
			w.Fatalf("%s: there is a database", what)
		}
	}
	for file, path := range files {
		for damage, do := range damages {
			content, err := os.ReadFile(path)
			w.must(err)
			w.must(do(path, content))
			refused(file+" is "+damage, w.restore(w.db("b")))
			if *full || damage == "missing" {
				refused(file+" is "+damage, w.run("b").process)
			}
			w.must(os.WriteFile(path, content, 0o666))
		}
	}
	w.equal(w.run("b").serves().entries(), want)
	w.figure("%d kinds of damage, each refused by name by restore and by run", len(files)*len(damages))
}

func TestPromoteGoesOnFromTheStateBeforeTheDamage(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1, "--sync-interval", "1h")
	for id := range int64(3) {
		primary.commit(id + 1)
		mark()
	}
	lost := w.path("replica/terms/00000001/ltx/0", fmt.Sprintf("%016x-%016[1]x.ltx", primary.health().TXID-1))
	primary.stop()
	w.must(os.Remove(lost))

	advice := regexp.MustCompile("`litepace restore --at (\\S+)`").FindStringSubmatch(w.restore(w.db("b")).exits(1, "--at"))
	w.litepace("restore", "--replica", w.replica, "--list").exits(1, "is missing")
	w.restore(w.db("b"), "--at", advice[1], "--promote").exits(0, "as term 2")
	w.equal(w.run("a").serves().entries(), "1")
	w.equal(w.read(w.setAside("a")[0], allEntries), "1 2 3")
}

func TestPromoteRefusesWhileThereIsAPrimary(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1, "--lease", "10s")
	w.restore(w.db("b"), "--promote").exits(1, "is its primary")
	primary.commit(1)
}

func TestRestoreNeverOverwritesUnasked(t *testing.T) {
	w := newWorld(t)
	w.restore(w.db("b")).exits(1, "holds no database")
	primary := w.first(1)
	primary.commit(1)
	w.restore(w.db("a"), "--force").exits(1, "is using it")

	w.seed("b", 1)
	user := w.bare("b")
	user.do("exec", enter(7))
	w.restore(w.db("b")).exits(1, "exists", "--force")
	w.restore(w.db("b"), "--force").exits(1, "another process has it open")
	user.kill() // its commit is only in the WAL
	w.restore(w.db("b"), "--force").exits(0, "The old database is in")
	w.equal(w.read(w.db("b"), allEntries), "1")
	w.equal(w.read(w.setAside("b")[0], allEntries), "7")
}

func TestRetentionKeepsWhatItsPeriodNeeds(t *testing.T) {
	w := newWorld(t)
	w.first(1).stop()
	primary := w.run("a", "--sync-interval", "100ms", "--snapshot-interval", "1s", "--retention", "3s", "--fine-retention", "1s").serves()
	began := mark()
	load := primary.startLoad(0)
	gone := func(name string) bool {
		_, err := os.Stat(w.path("replica/terms", name))
		return os.IsNotExist(err)
	}
	const second = "0000000000000002-0000000000000002.ltx"
	primary.until("it deleted old files", func() bool {
		merged, _ := filepath.Glob(w.path("replica/terms/00000002/ltx/1/*.ltx"))
		return len(merged) > 0 && gone("00000001") && gone("00000002/ltx/0/"+second) &&
			gone("00000002/ltx/9/0000000000000001-0000000000000001.ltx")
	})
	primary.until("it deleted the state of its start", func() bool {
		early := w.restore(w.db("early"), "--at", began, "--force")
		<-early.ended
		return strings.Contains(early.log(), "nothing is kept")
	})
	load.flawless()
	primary.stop()
	load.allIn(w.restored(allEntries))
	w.restore(w.db("b"), "--at", began).exits(1, "nothing is kept")
	list := w.litepace("restore", "--replica", w.replica, "--list").exits(0)
	w.equal(strings.Count(list, "\n"), 2)
	oldest := strings.Fields(list)[5]
	w.equal(w.restored(isWhole, "--at", oldest), 1)
}

// The fixture was written by the first release. It covers lease.json, the layout and _litepace_term.
func TestReplicaOfFormat1StaysUsable(t *testing.T) {
	w := newWorld(t)
	w.must(os.CopyFS(w.path("replica"), os.DirFS("testdata/format1")))
	list := strings.Fields(w.litepace("restore", "--replica", w.replica, "--list").exits(0))
	w.equal(w.restored(allEntries, "--at", list[6]), "1")
	w.restore(w.db("a")).exits(0, "term 2")
	primary := w.run("a").serves()
	w.contains(primary.log(), "the local database is current")
	w.equal(primary.entries(), "1 2")
	w.equal(primary.health().Term, 3)
}

// In both fixtures the last term continues the one before. The directory's has a catalog, and a database that was removed.
func TestReplicasOfFormat2StayUsable(t *testing.T) {
	for _, name := range []string{"db", "dir"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.must(os.CopyFS(w.path("replica"), os.DirFS(filepath.Join("testdata/format2", name))))
			if w.directory = name == "dir"; w.directory {
				w.litepace("restore", "--replica", w.replica, "--name", "gone.db", "--db", "gone.db").exits(0)
				w.equal(w.read(w.path("gone.db"), allEntries), "7")
			}
			w.equal(w.restored(allEntries, "--at", "2026-12-27T14:10:58Z"), "1")
			primary := w.run("a", "--existing").serves()
			w.equal(w.names("a"), []string{"app.db"})
			primary.commit(3)
			w.equal(w.restored(allEntries), "1 2 3")
		})
	}
}
