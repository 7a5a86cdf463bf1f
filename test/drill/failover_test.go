//go:build e2e && unix

package drill

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	leaseLost     = 75
	copyIsCurrent = "the standby's copy is current"
)

func onBothStores(t *testing.T, drill func(*world)) {
	overlap(t)
	t.Run("s3", func(t *testing.T) { drill(newS3World(t)) })
	t.Run("file", func(t *testing.T) { drill(newWorld(t)) })
}

// In every other round nobody calls Sync, since one caller's Sync also saves the others' commits.
func TestDrillKillThePrimary(t *testing.T) {
	overlap(t)
	for megabytes, rounds := range size(map[int]int{1: 2}, map[int]int{100: 20, 1000: 4}) {
		t.Run(fmt.Sprint(megabytes, "_MB"), func(t *testing.T) { killThePrimary(newS3World(t), megabytes, rounds) })
	}
}

func killThePrimary(w *world, megabytes, rounds int) {
	lease := shortLease()
	random := rand.New(rand.NewPCG(1, 2))
	machine, primary := "a", w.first(megabytes, "--lease", lease.String())
	var outages, losses []time.Duration
	var loads []*load
	for round := range rounds {
		next := fmt.Sprint("m", round)
		standby := w.standby(next, "--lease", lease.String())
		standby.logs(copyIsCurrent)
		syncing := 2 * (round % 2)
		load := primary.startLoad(syncing).progress(syncing > 0)
		time.Sleep(time.Second + time.Duration(random.Int64N(int64(time.Second))))

		killed := time.Now()
		primary.kill()
		w.must(os.RemoveAll(w.path(machine)))
		standby.serves()
		outages = append(outages, time.Since(killed))
		var loss time.Duration
		for _, lost := range load.lostFrom(standby.entries()) {
			loss = max(loss, killed.Sub(lost.at))
		}
		if syncing == 0 {
			losses = append(losses, loss)
		}
		machine, primary, loads = next, standby, append(loads, load)
	}
	synced, entries := 0, primary.entries()
	for _, load := range loads {
		load.lostFrom(entries)
		synced += load.count(true)
	}
	w.equal(primary.do("get", "SELECT CAST(count(*) AS TEXT) FROM ballast"), megabytes*1000)
	w.figure("%d kills, %d MB, lease %v: served again after %v (median), %v (worst)", rounds, megabytes, lease, quantile(outages, 0.5), quantile(outages, 1))
	w.figure("0 of %d synced commits lost; without Sync, the last %v (median), %v (worst)", synced, quantile(losses, 0.5), quantile(losses, 1))
	w.target(quantile(outages, 1) <= lease+2*time.Second, "the standby serves within the lease time plus 2 s")
	w.target(quantile(losses, 1) <= 1500*time.Millisecond, "about a second's worth is lost")
}

func TestDrillPauseThePrimary(t *testing.T) {
	onBothStores(t, func(w *world) {
		lease := shortLease().String()
		old := w.first(1, "--lease", lease)
		standby := w.standby("b", "--lease", lease)
		load := old.startLoad(2).progress(true)

		// The whole group stops, guard and all, as on a machine that is frozen.
		group, err := syscall.Getpgid(int(old.number("pid", "")))
		w.must(err)
		old.signal(syscall.SIGSTOP)
		old.do("exec", enter(1))
		syncResult := make(chan error, 1)
		go func() {
			_, err := old.try("sync", "")
			syncResult <- err
		}()
		w.must(syscall.Kill(-group, syscall.SIGSTOP))
		standby.serves().commit(2)
		want := standby.entries()

		old.signal(syscall.SIGCONT)
		_ = syscall.Kill(-group, syscall.SIGCONT) // its supervisor may have killed it already
		resumed := time.Now()
		if err := <-syncResult; err == nil {
			w.Fatal("the old primary's Sync succeeded")
		}
		w.await("the old application's end", func() bool { return !old.serving() })
		killedAfter := time.Since(resumed)
		old.exits(leaseLost, "the lease could not be renewed in time")
		load.lostFrom(want)
		w.equal(standby.entries(), want)
		w.equal(w.restored(allEntries), want)

		// Back as a standby and then as the primary, it must not bring its own past with it.
		back := w.standby("a")
		standby.stop()
		w.equal(back.serves().entries(), want)
		w.equal(w.read(w.setAside("a")[0], "SELECT CAST(min(id) AS TEXT) FROM entries"), 1)
		w.figure("Sync failed, the application was dead %v after the resume, the successor's data is untouched", killedAfter.Round(time.Millisecond))
	})
}

// Only the supervisor stops here, so it is the guard that has to end the application in time.
func TestApplicationDoesNotOutliveTheLeaseOfAPausedSupervisor(t *testing.T) {
	w := newWorld(t)
	old := w.first(1, "--lease", shortLease().String())
	standby := w.standby("b", "--lease", "1s") // the holder's lease time counts
	old.signal(syscall.SIGSTOP)
	standby.logs("restoring from the replica")
	if old.serving() {
		w.Fatal("the old application still serves")
	}
}

func TestDrillFiveStandbysRace(t *testing.T) {
	onBothStores(t, func(w *world) {
		primary, rounds := w.first(1), size(2, 20)
		var standbys []*node
		for round := range rounds {
			for len(standbys) < 5 {
				standbys = append(standbys, w.standby(fmt.Sprint("m", w.apps)))
			}
			load := primary.startLoad(1).progress(true)
			// Held until the lease is free, they all reach for it in the same instant.
			for _, standby := range standbys {
				standby.signal(syscall.SIGSTOP)
			}
			primary.stop()
			time.Sleep(200 * time.Millisecond)
			for _, standby := range standbys {
				standby.signal(syscall.SIGCONT)
			}
			w.await("a winner", func() bool { return slices.ContainsFunc(standbys, (*node).serving) })
			winner := slices.IndexFunc(standbys, (*node).serving)
			primary = standbys[winner]
			standbys = slices.Delete(standbys, winner, winner+1)
			load.allIn(primary.entries())
			for _, loser := range standbys {
				loser.until("it saw the new term", func() bool { return loser.health().Term == int64(round+2) })
				if strings.Contains(loser.log(), "took the lease") {
					w.Fatal("two standbys took the lease")
				}
			}
		}
		w.figure("%d races, one winner in each", rounds)
	})
}

func TestDrillStoreOutage(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	lease := size(6*time.Second, 10*time.Second)
	primary := w.first(1, "--lease", lease.String())
	standby := w.standby("b", "--lease", lease.String())

	brief := size(time.Second, 7*time.Second)
	load := primary.startLoad(1).progress(true)
	w.gate.set(hangUp)
	began := time.Now()
	load.progress(false)
	time.Sleep(brief - time.Since(began))
	w.gate.set(nil)
	load.progress(true).flawless()

	load = primary.startLoad(0).progress(false)
	w.gate.set(hangUp)
	began = time.Now()
	primary.exits(leaseLost, "the lease could not be renewed in time", `"the application has ended" status=0`)
	stoppedAfter := time.Since(began)
	time.Sleep(lease - time.Since(began) + 500*time.Millisecond)

	w.gate.set(nil)
	restarted := w.run("a").serves()
	load.allIn(restarted.entries())
	load.allIn(w.restored(allEntries))
	w.equal(standby.running() && !standby.serving(), true)
	w.figure("lease %v: away for %v, no error; away for longer, a clean stop after %v, and all %d local commits kept",
		lease, brief, stoppedAfter.Round(100*time.Millisecond), load.count(false))
}

func TestSingleOutlastsAnOutage(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	primary := w.first(1, "--single", "--lease", "500ms")
	load := primary.startLoad(0)
	w.gate.set(hangUp)
	primary.until("its health showed the outage", func() bool {
		health := primary.health()
		return health.Lag > 2 && health.Error != ""
	})
	status, _ := primary.ask("/health")
	w.equal(status, http.StatusServiceUnavailable)
	load.progress(false).flawless()
	w.gate.set(nil)
	primary.commit()
	load.allIn(w.restored(allEntries))
}

func TestDrillKillDuringTakeover(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	primary := w.first(size(1, 100))
	load := primary.startLoad(2).progress(true)
	primary.stop()
	snapshot := func(r *http.Request, _ []byte) bool {
		return r.Method == "GET" && strings.Contains(r.URL.Path, "/0009/")
	}
	upload := func(r *http.Request, _ []byte) bool {
		return r.Method == "PUT" && strings.HasSuffix(r.URL.Path, ".ltx")
	}
	readiness := func(_ *http.Request, body []byte) bool {
		return bytes.LastIndex(body, []byte(`"ready": true`)) > bytes.LastIndex(body, []byte(`"ready": false`))
	}
	steps := []func(*http.Request, []byte) bool{snapshot, upload, readiness}
	for _, step := range steps {
		reached := w.gate.stall(step)
		victim := w.run("b")
		victim.until("it reached the step", reached)
		victim.kill()
	}
	restoring := w.gate.stall(snapshot)
	restore := w.restore(w.db("c"))
	restore.until("it was restoring", restoring)
	restore.kill()
	if _, err := os.Stat(w.db("c")); err == nil {
		w.Fatal("a restore that was killed left a database")
	}
	w.gate.set(nil)
	w.restore(w.db("c")).exits(0)
	load.allIn(w.read(w.db("c"), allEntries))

	// And at any other moment of a takeover that has to restore.
	takeOver := func() *node {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			w.must(os.RemoveAll(w.db("b") + suffix))
		}
		return w.run("b")
	}
	began := time.Now()
	takeOver().serves().kill()
	takes, moments := time.Since(began), size(2, 10)
	for moment := range moments {
		victim := takeOver()
		time.Sleep(takes * time.Duration(moment+1) / time.Duration(moments+1))
		victim.kill()
		survivor := w.run("b").serves()
		load.allIn(survivor.entries())
		survivor.kill()
	}
	load.allIn(w.restored(allEntries))
	w.figure("%d kills, and each next start succeeded with nothing lost", len(steps)+1+moments)
}

func TestRestartAfterACrashKeepsCommitsThatWereNotUploaded(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1, "--sync-interval", "1h")
	primary.commit(1)
	primary.do("exec", enter(2))
	primary.kill()
	w.equal(w.restored(allEntries), "1")
	w.equal(w.run("a").serves().entries(), "1 2")
	w.equal(w.restored(allEntries), "1 2")
	w.equal(len(w.setAside("a")), 0)
}
