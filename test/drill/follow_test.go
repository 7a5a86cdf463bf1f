//go:build e2e && unix

package drill

import (
	"os"
	"slices"
	"testing"
	"time"
)

func (w *world) follow(machine string) *process {
	w.Helper()
	p := w.litepace(append([]string{"follow", "--replica", w.replica, "--listen", ":0"}, w.place(w.db(machine))...)...)
	p.logs("msg=following")
	return p
}

// catchesUp waits until a query gives the same on this node as on the primary.
func (n *node) catchesUp(primary *node, query string) {
	n.w.Helper()
	want := primary.do("get", query)
	n.until("the copy caught up", func() bool {
		got, _ := n.try("get", query) // the table may be yet to come
		return got == want
	})
}

func TestDrillFollowerUnderLoad(t *testing.T) {
	w := newS3World(t)
	primary := w.first(size(1, 100))
	follower := w.follow("f")
	reader := w.bare("f", "-read-only")

	// The total says how many commits the copy has, and they were acknowledged in nearly that order.
	var seenAt []time.Time
	var walPeak int64
	reads := 0
	look := func() {
		w.equal(reader.do("get", isWhole), 1)
		total := int(reader.number("get", "SELECT CAST(entries AS TEXT) FROM total"))
		if total < len(seenAt) {
			w.Fatalf("the copy went back from %d entries to %d", len(seenAt), total)
		}
		seenAt = append(seenAt, slices.Repeat([]time.Time{time.Now()}, total-len(seenAt))...)
		walPeak, reads = max(walPeak, w.walBytes("f")), reads+1
	}
	length, load := size(3*time.Second, 30*time.Second), primary.startLoad(0).progress(false)
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		look()
	}
	writes := load.flawless().writes
	w.await("the last entry", func() bool { look(); return len(seenAt) == len(writes) })
	var lags []time.Duration
	for i, write := range writes {
		lags = append(lags, seenAt[i].Sub(write.at))
	}
	load.allIn(reader.entries())
	_, metrics := follower.ask("/metrics")
	w.contains(metrics, `litepace_role{role="follower"} 1`, "litepace_lag_seconds{")
	w.figure("%.0f commits/s, %d consistent reads; lag %v (median), %v (p99); the copy's WAL at most %d MiB",
		float64(len(writes))/length.Seconds(), reads, quantile(lags, 0.5), quantile(lags, 0.99), walPeak>>20)
	w.target(quantile(lags, 0.99) < 3*time.Second, "a p99 lag under 3 s")
}

// One reader stays open throughout.
func TestFollowerSurvivesSchemaChangesRestartsAndNewTerms(t *testing.T) {
	w := newWorld(t)
	primary := w.first(2, "--sync-interval", "50ms")
	follower := w.follow("f")
	reader := w.bare("f", "-read-only")
	agrees := func() {
		w.Helper()
		primary.commit()
		reader.catchesUp(primary, allEntries)
		reader.catchesUp(primary, "SELECT group_concat(sql) FROM sqlite_schema")
		reader.catchesUp(primary, "SELECT CAST(page_count AS TEXT) FROM pragma_page_count")
		w.equal(reader.do("get", "PRAGMA integrity_check"), "ok")
	}
	primary.commit(1)
	early := mark()
	primary.do("maintain", "ALTER TABLE total ADD note; CREATE INDEX by_bytes ON ballast(bytes)")
	agrees()
	primary.do("exec", "DELETE FROM ballast")
	primary.do("exec", "VACUUM")
	agrees()

	follower.kill()
	primary.do("exec", ballast(1))
	primary.commit(2)
	follower = w.follow("f")
	agrees()

	primary.stop()
	w.restore(w.db("b"), "--at", early, "--promote").exits(0)
	primary = w.run("b").serves()
	primary.do("exec", "CREATE TABLE other(x)")
	primary.commit(3)
	agrees()
	w.equal(reader.entries(), "1 3")
	follower.until("it showed the new term", func() bool { return follower.health().Term == 3 })

	intruder := w.bare("f")
	intruder.do("exec", enter(4))
	intruder.stop()
	follower.logs("another process wrote to the copy")
	agrees()
	w.equal(len(w.setAside("f")), 0)

	w.must(os.Rename(w.path("replica"), w.path("unmounted")))
	follower.until("it showed that it is behind", func() bool { return follower.health().Error != "" })
	w.equal(reader.entries(), "1 3")
	follower.stop()
}
