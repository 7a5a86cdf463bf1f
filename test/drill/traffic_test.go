//go:build e2e && unix

package drill

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// idleRequests counts those of a minute, once the last commits are uploaded.
// The very last is the library's own, which stores the query planner's statistics a minute after Open.
func (w *world) idleRequests() int64 {
	time.Sleep(time.Minute + 15*time.Second)
	before := w.gate.requests.Load()
	w.gate.set(func(_ http.ResponseWriter, r *http.Request) bool {
		w.Log(time.Now().UTC().Format(time.TimeOnly), r.Method, r.URL)
		return false
	})
	defer w.gate.set(nil)
	time.Sleep(time.Minute)
	return w.gate.requests.Load() - before
}

func idleRequestsOfOne(t *testing.T, flags ...string) int64 {
	w, _ := newGatedWorld(t, httptest.NewServer)
	primary := w.first(1, append(flags, "--lease", "10s")...)
	defer primary.stop()
	primary.commit(1)
	return w.idleRequests()
}

func TestDrillIdleUnderSingle(t *testing.T) {
	if !*full {
		t.Skip("it takes a minute; the tests of the lease and of the upkeep count the same requests on a fake clock")
	}
	w, requests := newWorld(t), idleRequestsOfOne(t, "--single")
	w.figure("%d requests a minute", requests)
	w.target(requests < 5, "under 5 requests a minute")
}

func TestDrillRequestsUnderLoad(t *testing.T) {
	if !*full {
		t.Skip("it only measures, for two minutes")
	}
	w, _ := newGatedWorld(t, httptest.NewServer)
	primary := w.first(1, "--lease", "10s")
	others := map[string]*gate{}
	for role, start := range map[string]func(){"standby": func() { w.standby("b", "--lease", "10s") }, "follower": func() { w.follow("f") }} {
		g, server := w.newGate(httptest.NewServer)
		others[role] = via(w, w.through(server.URL), func() *gate { start(); return g })
	}
	load, length := primary.startLoad(0), 2*time.Minute
	for _, g := range []*gate{w.gate, others["standby"], others["follower"]} {
		g.requests.Store(0)
	}
	time.Sleep(length)
	perMinute := func(g *gate) float64 { return float64(g.requests.Load()) / length.Minutes() }
	w.figure("requests a minute: the primary %.0f, a standby %.0f, a follower %.0f",
		perMinute(w.gate), perMinute(others["standby"]), perMinute(others["follower"]))
	load.flawless()
}

// What a restart moves is measured from its signal until the follower has the new primary's first commit.
func TestDrillRestartMovesOnlyWhatChanged(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	megabytes := size(20, 1000)
	primary := w.first(megabytes)
	followed, server := w.newGate(httptest.NewServer)
	follow := func() *process { return via(w, w.through(server.URL), func() *process { return w.follow("f") }) }
	follower, reader := follow(), w.bare("f", "-read-only")
	for _, c := range []struct {
		name string
		end  func()
	}{
		{"a restart", func() { primary.stop() }},
		{"kill -9", func() { primary.kill() }},
		{"kill -9 just after the WAL has started over", func() {
			primary.do("exec", "CREATE TABLE filler AS SELECT zeroblob(17 << 20); DROP TABLE filler")
			primary.commit()
			reader.catchesUp(primary, "SELECT CAST(page_count AS TEXT) FROM pragma_page_count")
			w.gate.uploaded.Store(0)
			followed.downloaded.Store(0)
			primary.do("exec", enter(lastID.Add(1)+1000))
			primary.kill()
		}},
		{"a restart of the follower too", func() { primary.stop(); follower.stop(); follower = follow() }},
	} {
		load := primary.startLoad(1).progress(true)
		for _, count := range []*atomic.Int64{&w.gate.uploaded, &w.gate.downloaded, &followed.downloaded} {
			count.Store(0)
		}
		began := time.Now()
		c.end()
		primary = w.run("a").serves()
		pause := time.Since(began)
		load.allIn(primary.entries())
		primary.commit(lastID.Add(1) + 1000)
		reader.catchesUp(primary, allEntries)
		up, down := w.gate.uploaded.Load(), followed.downloaded.Load()
		w.figure("%s on %d MB, in %v: %d KiB uploaded, %d KiB downloaded by the follower", c.name, megabytes, pause.Round(time.Millisecond), up>>10, down>>10)
		if limit := int64(megabytes) * 1e6 / size[int64](20, 100); max(up, down, w.gate.downloaded.Load()) > limit {
			w.Errorf("%s moved %d bytes up, %d down and %d to the follower", c.name, up, w.gate.downloaded.Load(), down)
		}
	}
}

func TestChangeWhileNothingReplicatesIsUploaded(t *testing.T) {
	w := newWorld(t)
	w.first(1).stop()
	w.start("sqlite3", w.db("a"), enter(1)).exits(0)
	w.run("a").serves().kill()
	w.equal(w.restored(allEntries), "1")
	w.equal(len(w.setAside("a")), 0)
}

func TestApplicationThatFailsInALoopCostsLittle(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	w.first(5).stop()
	w.gate.uploaded.Store(0)
	const starts = 30
	for range starts {
		w.supervise(w.db("a"), []string{"--retention", "1s"}, "false").exits(1, "released the lease")
		time.Sleep(100 * time.Millisecond)
	}
	if uploaded := w.gate.uploaded.Load(); uploaded > 2e6 {
		w.Errorf("%d bytes were uploaded", uploaded)
	}
	if files := len(w.objects()); files > starts*3/2 { // each start makes two
		w.Errorf("%d files are left", files)
	}
	w.equal(w.restored(isWhole), 1)
}
