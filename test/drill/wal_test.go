//go:build e2e && unix

package drill

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	walBound = 64 << 20
	// churn adds about 0.5 MB to the WAL, and little to the database or the replica.
	churn = "UPDATE ballast SET bytes = printf('%.1000c', char(65 + abs(random() % 26))) WHERE id <= 500"
)

// watchWAL waits until the WAL has started over some times, and fails if it outgrows its bound.
func (w *world) watchWAL(machine string, restarts uint32) {
	w.Helper()
	salt := func() uint32 { // it counts the restarts
		f, err := os.Open(w.db(machine) + "-wal")
		w.must(err)
		defer f.Close()
		var field [4]byte
		_, err = f.ReadAt(field[:], 16)
		w.must(err)
		return binary.BigEndian.Uint32(field[:])
	}
	first, peak := salt(), int64(0)
	w.await("the WAL to start over", func() bool {
		if peak = max(peak, w.walBytes(machine)); peak > walBound {
			w.Errorf("the WAL grew to %d MiB", peak>>20)
		}
		return w.Failed() || salt()-first >= restarts
	})
	w.figure("the WAL at most %d MiB", peak>>20)
}

// replicated checks a primary that logs at debug level: its replica is whole, and cost one snapshot.
func (n *node) replicated() {
	n.w.Helper()
	const state = "SELECT (" + allEntries + ") || ' ' || count(*) || ' ' || sum(unicode(bytes) * id) FROM ballast"
	n.commit()
	want := n.do("get", state)
	n.kill()
	n.w.equal(n.w.restored(state), want)
	n.w.equal(fmt.Sprint(strings.Count(n.log(), "snap=true"), " snapshots"), "1 snapshots")
}

func (n *node) step(route, body string) func() error {
	return func() error {
		_, err := n.try(route, body)
		return err
	}
}

// overlappingReads keeps more reads open than SQLite has read marks.
func (n *node) overlappingReads(length time.Duration) []func() error {
	return slices.Repeat([]func() error{func() error {
		time.Sleep(rand.N(length / 3))
		return n.step("read", length.String())()
	}}, 6)
}

func TestDrillGreedyWriterInAnotherProcess(t *testing.T) {
	w := newQuietWorld(t)
	primary := w.first(1, "--log-level", "debug")
	other := w.shell("a")
	stop := w.repeat(append(primary.overlappingReads(20*time.Millisecond), primary.step("exec", churn), func() error {
		if other.run("BEGIN IMMEDIATE") != nil {
			return nil
		}
		if err := other.run(enter(1000+lastID.Add(1)) + ";" + ballast(3)); err != nil {
			return err
		}
		time.Sleep(330 * time.Millisecond)
		defer time.Sleep(rand.N(100 * time.Millisecond)) // or the application would never get a turn
		return other.run("COMMIT")
	})...)
	w.watchWAL("a", size[uint32](2, 10))
	stop()
	primary.replicated()
}

func TestDrillTwoApplicationsOnOneFile(t *testing.T) {
	w := newQuietWorld(t)
	primary := w.first(1, "--log-level", "debug")
	second := w.bare("a")
	stop := w.repeat(append(second.overlappingReads(20*time.Millisecond), primary.step("exec", churn), second.step("exec", churn))...)
	w.watchWAL("a", size[uint32](4, 40))
	stop()
	primary.replicated()
}

func TestDrillWALUnderOverlappingReads(t *testing.T) {
	w := newQuietWorld(t)
	primary := w.first(1, "--log-level", "debug")
	stop := w.repeat(append(primary.overlappingReads(150*time.Millisecond), primary.step("exec", churn))...)
	w.watchWAL("a", size[uint32](3, 20))
	stop()
	primary.replicated()
}

func TestDrillWALUnderAnotherProcessesCommits(t *testing.T) {
	w := newQuietWorld(t)
	primary := w.first(1, "--log-level", "debug", "--sync-interval", "1h")
	other := w.shell("a")
	w.must(other.run("PRAGMA busy_timeout = 30000; PRAGMA synchronous = normal; PRAGMA wal_autocheckpoint = 0"))
	stop := w.repeat(func() error {
		return other.run(strings.Repeat("INSERT INTO ballast(bytes) VALUES (hex(randomblob(50)));", 100))
	})
	w.watchWAL("a", size[uint32](2, 20))
	stop()
	primary.replicated()
}

func TestDrillWALAfterARollback(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1, "--log-level", "debug")
	huge := fmt.Sprintf("INSERT INTO ballast(bytes) VALUES (zeroblob(%d << 20))", size(70, 300))
	shrinks := func(id int64) {
		for end := time.Now().Add(patience / 3); w.walBytes("a") > 48<<20; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(end) {
				w.Fatalf("the WAL stays at %d MiB", w.walBytes("a")>>20)
			}
		}
		primary.commit(id)
	}
	_, err := primary.try("exec", huge+"; INSERT INTO ballast(id) VALUES (1)")
	w.contains(fmt.Sprint(err), "UNIQUE")
	shrinks(1)
	w.must(w.shell("a").run("PRAGMA busy_timeout = 30000; BEGIN IMMEDIATE;" + huge + "; ROLLBACK"))
	shrinks(2)
	primary.replicated()
}

// The write lock is free only for the microseconds between a COMMIT and the next BEGIN.
func TestDrillWALUnderAWriterThatNeverPauses(t *testing.T) {
	w := newQuietWorld(t)
	primary := w.first(1, "--log-level", "debug")
	other := w.shell("a")
	w.must(other.run("PRAGMA busy_timeout = 30000; BEGIN IMMEDIATE"))
	stop := w.repeat(func() error {
		time.Sleep(30 * time.Millisecond)
		return other.run(churn + "; COMMIT; BEGIN IMMEDIATE")
	})
	w.watchWAL("a", size[uint32](1, 5))
	stop()
	w.must(other.run("COMMIT"))
	primary.replicated()
}
