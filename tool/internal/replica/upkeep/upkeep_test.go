package upkeep

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

var latest time.Time

// Each term leaves behind an upload that never counted, under the number that the next term uses too.
func TestPruningKeepsAllThatThePeriodNeedsAcrossTerms(t *testing.T) {
	schedule := Schedule{Snapshot: 15 * time.Minute, Retention: 10 * time.Minute, FineRetention: time.Minute}
	for seed := range uint64(2) {
		id := map[uint64]string{1: "tenant"}[seed]
		inWorld(t, schedule, id != "", func(w *world) {
			random, began := rand.New(rand.NewPCG(seed, 0)), time.Now()
			for time.Since(began) < 50*time.Minute {
				w.write(id, time.Duration(7+random.IntN(100))*time.Second, 7*time.Second)
				w.upload(id)
				w.restart()
				w.must(w.restore(id, latest, 0))
				for back, slack := range map[time.Duration]time.Duration{30 * time.Second: time.Second, schedule.Retention - time.Second: 31 * time.Second} {
					if at := time.Now().Add(-back); at.After(began.Add(time.Second)) {
						w.must(w.restore(id, at, slack))
					}
				}
			}
			if err := w.restore(id, began.Add(10*time.Minute), time.Hour); err == nil {
				t.Error("nothing was pruned")
			}
			if files, terms := len(w.store.Keys(".ltx")), len(w.book.Get(id).Terms); files > 70 || terms > 16 {
				t.Errorf("%d files and %d terms are left", files, terms)
			}
		})
	}
}

func TestRecordStaysSmallHoweverOftenTheApplicationFails(t *testing.T) {
	inWorld(t, usual, false, func(w *world) {
		for range 120 {
			w.write("", 3*time.Second, 3*time.Second)
			w.restart()
		}
		if terms := len(w.book.Record().Terms); terms > mostTerms+25 {
			t.Errorf("the record names %d terms", terms)
		}
		w.must(w.restore("", latest, 0))
	})
}

func TestLostOrChangedFilesAreMended(t *testing.T) {
	for name, c := range map[string]struct {
		level  string
		within time.Duration
		damage func(w *world, key string)
	}{
		"a lost snapshot":    {"/0009/", time.Minute, func(w *world, key string) { w.must(w.store.Delete(w.Context(), []string{key})) }},
		"a lost change":      {"/0000/", time.Minute, func(w *world, key string) { w.must(w.store.Delete(w.Context(), []string{key})) }},
		"a changed snapshot": {"/0009/", time.Minute, func(w *world, key string) { w.store.Garble(key, false) }},
		"a changed merge":    {"/0001/", time.Minute, func(w *world, key string) { w.store.Garble(key, false) }},
		"between two terms":  {"/0009/", time.Second, func(w *world, key string) { w.store.Garble(key, false); w.restart() }},
		"silent rot":         {"/0009/", 40 * time.Minute, func(w *world, key string) { w.store.Garble(key, true) }},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, Schedule{Snapshot: time.Hour, Retention: usual.Retention, FineRetention: usual.FineRetention}, false, func(w *world) {
				w.write("", 50*time.Second, 5*time.Second)
				w.pass(time.Minute)
				keys := w.store.Keys(c.level)
				c.damage(w, keys[len(keys)-1])
				if c.within > time.Second && w.restore("", latest, 0) == nil {
					t.Fatal("the damage does no harm")
				}
				w.pass(c.within)
				w.must(w.restore("", latest, 0))
				if at, broken := w.keeper.Status(""); broken != nil || time.Since(at) > 2*idlePeriod {
					t.Errorf("last whole at %v: %v", at, broken)
				}
				merges := len(w.store.Keys("/0001/"))
				if w.write("", 2*time.Minute, 5*time.Second); len(w.store.Keys("/0001/")) < merges+3 {
					t.Error("merging has stopped")
				}
				w.must(w.restore("", latest, 0))
			})
		})
	}
}

func TestIdleReplicaCostsTheSameWithManyDatabases(t *testing.T) {
	for _, databases := range []int{1, 400} {
		inWorld(t, usual, true, func(w *world) {
			for i := range databases {
				for range 3 {
					w.commit(fmt.Sprint("t", i))
				}
				w.pass(100 * time.Millisecond)
			}
			w.pass(3 * time.Minute)
			w.store.Requests()
			w.pass(10 * time.Minute)
			if requests := w.store.Requests(); requests > 15 {
				t.Errorf("%d databases: %d requests in ten minutes", databases, requests)
			}
			if inline := len(w.book.Record().Directory.Changed); inline > 64 || len(w.store.Keys("catalogs/")) > 1 {
				t.Errorf("the record lists %d databases, beside the catalogs %s", inline, w.store.Keys("catalogs/"))
			}
			w.must(w.store.Delete(w.Context(), w.store.Keys("catalogs/")))
			w.pass(3 * time.Minute)
			w.must(w.restore("t0", latest, 0))
		})
	}
}

func TestEndedDatabaseIsKeptForThePeriod(t *testing.T) {
	inWorld(t, Schedule{Snapshot: time.Hour, Retention: 10 * time.Minute, FineRetention: time.Minute}, true, func(w *world) {
		w.write("gone", time.Minute, 5*time.Second)
		w.write("kept", time.Minute, 5*time.Second)
		w.book.Update("gone", func(h *lease.History) { h.Ended = time.Now() })
		w.pass(9 * time.Minute)
		w.must(w.restore("gone", latest, 0))
		w.pass(2 * time.Minute)
		if w.restart(); len(w.store.Keys("/gone/")) > 0 || len(w.book.All()) != 1 {
			t.Error("it is still there:", w.store.Keys("/gone/"))
		}
		w.must(w.restore("kept", latest, 0))
	})
}

func TestLongRetentionKeepsABoundedNumberOfFiles(t *testing.T) {
	const days = 70
	inWorld(t, Schedule{Retention: days * 24 * time.Hour}, false, func(w *world) {
		start, last := time.Now().Add(-w.schedule.Retention), ltx.TXID(days*24*120+1)
		files := []history.File{{File: store.File{Term: 1, Level: history.SnapshotLevel, Min: 1, Max: 1}}}
		for level, span := range map[int]ltx.TXID{1: 1, 2: 10, 3: 120} {
			for end := 1 + span; end <= last; end += span {
				files = append(files, history.File{
					File:   store.File{Term: 1, Level: level, Min: end - span + 1, Max: end},
					Object: store.Object{Time: start.Add(time.Duration(end) * 30 * time.Second)},
				})
			}
		}
		chains, _ := history.Arrange(&w.store, lease.History{Terms: []lease.Term{{Number: 1, TXID: last}}}, files)
		if kept := len(files) - len((&visit{Keeper: w.keeper}).needless(chains[0], start)); kept > 2*mostFiles+days*25 || kept < 2*mostFiles {
			t.Errorf("%d of %d files are kept", kept, len(files))
		}
	})
}
