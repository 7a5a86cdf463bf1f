//go:build e2e && unix

package drill

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// on is a route for another database in the application's directory.
func on(name, route string) string { return route + "?db=" + url.QueryEscape(name) }

// create makes a database with one entry, and closes it.
func (n *node) create(name string, id int64) {
	n.w.Helper()
	n.do(on(name, "exec"), schema+";"+enter(id))
	n.do(on(name, "close"), "")
}

func (w *world) names(machine string) []string {
	entries, err := os.ReadDir(w.path(machine))
	w.must(err)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && !strings.HasSuffix(name, "-wal") && !strings.HasSuffix(name, "-shm") {
			names = append(names, name)
		}
	}
	return names
}

func TestDirectoryFollowsItsDatabasesAsTheyComeAndGo(t *testing.T) {
	onBothStores(t, func(w *world) {
		const odd = "50% off? #1.db"
		w.directory = true
		w.must(errors.Join(os.Mkdir(w.path("a"), 0o777), os.WriteFile(w.path("a", "notes.txt"), []byte("no database"), 0o666)))
		primary := w.first(1)
		standby := w.standby("b")
		follower := w.follow("f")
		primary.create("acme.db", 1)
		primary.create(odd, 2)
		primary.do(on("gone.db", "exec"), schema+";"+enter(3))
		for _, name := range []string{"acme.db", odd, "gone.db"} {
			primary.do(on(name, "sync"), "")
		}
		early := mark()
		follower.until("it had all four", func() bool { return len(w.names("f")) == 4 })

		primary.do(on("gone.db", "exec"), enter(4))
		_, err := primary.try(on("gone.db", "remove"), "")
		w.contains(fmt.Sprint(err), "close it first")
		primary.do(on("gone.db", "close"), "")
		primary.do(on("gone.db", "remove"), "")
		follower.until("it dropped one", func() bool { return len(w.names("f")) == 3 })
		w.litepace("restore", "--replica", w.replica, "--name", "gone.db", "--db", "gone/x.db").exits(0)
		w.equal(w.read(w.path("gone/x.db"), allEntries), "3 4")

		primary.do(on("acme.db", "close"), "")
		primary.do(on("acme.db", "remove"), "")
		primary.create("acme.db", 5)
		primary.stop()
		standby.serves()
		w.equal(w.names("b"), []string{odd, "acme.db", "app.db"})
		w.equal(standby.do(on("acme.db", "get"), allEntries)+standby.do(on(odd, "get"), allEntries), "52")
		follower.until("it had the new one", func() bool {
			out, _ := exec.Command("sqlite3", "-readonly", w.path("f", "acme.db"), "SELECT id FROM entries").Output()
			return string(out) == "5\n"
		})

		// The old primary must not bring back what was removed since.
		standby.do(on(odd, "close"), "")
		standby.do(on(odd, "remove"), "")
		standby.do(on("acme.db", "exec"), enter(6))
		standby.stop()
		primary = w.run("a").serves()
		w.equal(w.names("a"), []string{"acme.db", "app.db", "notes.txt"})
		w.equal(primary.do(on("acme.db", "get"), allEntries), "5 6")
		w.litepace("verify", "--replica", w.replica).exits(0, "Verified acme.db", "Verified app.db")
		w.litepace("restore", "--replica", w.replica, "--list").exits(0, "NAME", "gone.db")
		primary.stop()

		w.restore(w.db("a")).exits(1, "exists", "--force")
		w.restore(w.db("a"), "--at", early, "--force", "--promote").exits(0, "goes on from there")
		primary = w.run("b").serves()
		w.equal(w.names("b"), []string{odd, "acme.db", "app.db", "gone.db"})
		w.equal(primary.do(on("acme.db", "get"), allEntries)+primary.do(on("gone.db", "get"), allEntries), "13")
	})
}

func TestDatabaseThatGoesMissingIsRestoredAndHarmsNoOther(t *testing.T) {
	w := newWorld(t)
	w.directory = true
	primary := w.first(1)
	for _, name := range []string{"open.db", "closed.db"} {
		primary.do(on(name, "exec"), schema+";"+enter(1))
		primary.do(on(name, "sync"), "")
	}
	primary.do(on("closed.db", "close"), "")
	w.must(errors.Join(os.Remove(w.path("a", "open.db")), os.Remove(w.path("a", "closed.db"))))
	w.equal(primary.do(on("closed.db", "get"), allEntries), "1")
	_, err := primary.try(on("open.db", "sync"), "")
	w.contains(fmt.Sprint(err), "deleted or replaced while in use")
	status, _ := primary.ask("/health")
	w.equal(status, http.StatusServiceUnavailable)
	primary.commit(1)
	_, _ = primary.try(on("open.db", "close"), "")
	w.equal(primary.do(on("open.db", "get"), allEntries), "1")
}

func TestDirectoryOfAnApplicationThatIsNotBuiltOnLitepace(t *testing.T) {
	w := newWorld(t)
	w.directory = true
	for id := range int64(3) {
		script := `for db in a/app.db a/other.db; do sqlite3 -bail -cmd '.timeout 30000' $db "$1" || exit; done`
		w.supervise(w.db("a"), nil, "sh", "-c", script, "sh", strings.Repeat(schema+";", int(max(1-id, 0)))+enter(id)).exits(0)
	}
	w.restore(w.db("b")).exits(0)
	w.equal(w.read(w.db("b"), allEntries)+"/"+w.read(w.path("b", "other.db"), allEntries), "0 1 2/0 1 2")
	w.directory = false
	w.run("c").exits(1, "holds a directory", "--dir")
}

// peakMemory is the most that a process has had resident.
func (p *process) peakMemory() (bytes int64) {
	if runtime.GOOS != "linux" {
		p.w.Skip("only Linux tells a process's peak memory")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	p.w.must(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &bytes)
	p.w.must(err)
	return bytes << 10
}

func TestDrillManyDatabases(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	w.directory = true
	total, busy := size(120, 1000), size(10, 50)
	name := func(i int) string { return fmt.Sprintf("t%04d.db", i) }
	lease := size(longLease, 10*time.Second).String()
	primary := w.first(1, "--lease", lease)
	for i := range total {
		primary.create(name(i), 0)
	}
	direct := w.through(s3.url.String())
	standby := via(w, direct, func() *node { return w.standby("b", "--lease", lease) })
	var commits atomic.Int64
	var writers []func() error
	for i := range busy {
		writers = append(writers, func() error {
			time.Sleep(rand.N(size(200*time.Millisecond, 40*time.Millisecond)))
			return primary.step(on(name(i), "exec"), enter(commits.Add(1)))()
		})
	}
	length, requests := size(2*time.Second, time.Minute), w.gate.requests.Load()
	stop := w.repeat(writers...)
	time.Sleep(length)
	stop()
	w.figure("%d databases, %d of them with %.0f commits/s in all: %.0f requests/s", total, busy,
		float64(commits.Load())/length.Seconds(), float64(w.gate.requests.Load()-requests)/length.Seconds())
	if *full {
		idle, one := w.idleRequests(), idleRequestsOfOne(t)
		w.figure("%d idle requests a minute, and %d for one database", idle, one)
		w.target(idle <= one+1, "no more idle requests than for one database, give or take the one that a minute may cut off")
	}
	memory := primary.peakMemory()
	w.target(memory < 1e9, "under 1 GB of memory")

	standby.logs(copyIsCurrent)
	began := time.Now()
	primary.stop()
	standby.serves()
	w.figure("the supervisor's memory at most %d MiB, the standby's %d MiB; a handover took %v",
		memory>>20, standby.peakMemory()>>20, time.Since(began).Round(time.Millisecond))
	w.restore(w.db("c")).exits(0)
	w.equal(len(w.names("c")), total+1)
	for _, machine := range []string{"b", "c"} {
		var entries int64
		for i := range busy + 2 {
			entries += int64(len(strings.Fields(w.read(w.path(machine, name(i)), allEntries))))
		}
		w.equal(entries, commits.Load()+int64(busy+2))
	}
}

func TestEmptyDirectoryShowsAnOutage(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	w.directory = true
	primary := w.supervise(w.db("a"), []string{"--lease", "30s"}, "sh", "-c", "while :; do sleep 0.05; done")
	primary.logs("started the application")
	w.gate.set(hangUp)
	primary.until("its health failed", func() bool { status, _ := primary.ask("/health"); return status != http.StatusOK })
}
