package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/litepace/litepace"
)

const watchedChanges = "changes that Watch yielded"

// watchSome leaves most programs without watchers, whose runs would keep the readers' caches from going stale.
func (g *generator) watchSome(p program) program {
	if !g.chance(30) {
		return p
	}
	for i := range p {
		p[i].watches = several(3, func() string {
			return pick(g,
				"SELECT * FROM "+g.table()+" ORDER BY id", "SELECT * FROM "+g.table()+" ORDER BY id", "SELECT count(*) FROM "+g.table(),
				"SELECT k FROM "+g.table()+" x JOIN "+g.table()+" y USING (k) ORDER BY k",
				"SELECT * FROM log ORDER BY id", "SELECT rowid, * FROM docs ORDER BY 1", "SELECT * FROM summary ORDER BY 1")
		})
	}
	return p
}

// A sighting is what one watcher has yielded during a round: rows, and at the end perhaps an error.
type sighting struct {
	query  string
	yields []string
	ended  bool
}

func describeRows(rows []string, err error) string {
	if err != nil {
		return classOf(err).label()
	}
	return "[" + strings.Join(rows, " ") + "]"
}

type watcher struct {
	mu sync.Mutex
	sighting
}

// await reports whether the watcher has come to meet the condition.
func (w *watcher) await(condition func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		w.mu.Lock()
		met := w.ended || condition()
		w.mu.Unlock()
		if met {
			return true
		}
	}
	return false
}

// watch returns once each query has yielded. Its result lets them reach the database's last state, and ends them.
func (s *subject) watch(ctx context.Context, queries []string) (finish func() ([]sighting, *failure)) {
	ctx, cancel := context.WithCancel(ctx)
	db, watchers := s.db, make([]watcher, len(queries))
	var running sync.WaitGroup
	for i, query := range queries {
		w := &watchers[i]
		w.query = query
		running.Go(func() {
			for rows, err := range litepace.Watch[[]any](ctx, db, query) {
				w.mu.Lock()
				if w.ended = err != nil; classOf(err) != cancelled && classOf(err) != closed {
					w.yields = append(w.yields, describeRows(formatRows(rows), err))
				}
				w.mu.Unlock()
			}
		})
		w.await(func() bool { return len(w.yields) > 0 })
	}
	return func() (all []sighting, f *failure) {
		for i := range watchers {
			w := &watchers[i]
			rows, err := litepace.Select[[]any](ctx, db, w.query)
			last := describeRows(formatRows(rows), err)
			if !w.await(func() bool { return len(w.yields) > 0 && w.yields[len(w.yields)-1] == last }) {
				f = &failure{symptom: "Watch: never reached the last state", detail: w.query + " should have yielded " + last}
			}
		}
		cancel()
		running.Wait()
		for i := range watchers {
			seen := watchers[i].sighting
			if len(slices.Compact(slices.Clone(seen.yields))) != len(seen.yields) {
				f = &failure{symptom: "Watch: yielded the same rows twice", detail: fmt.Sprint(seen.query, seen.yields)}
			}
			s.tally[watchedChanges] += max(len(seen.yields)-1, 0)
			all = append(all, seen)
		}
		return all, f
	}
}

// passThrough returns the yields that are left to explain once the database has been in a state.
func (s *search) passThrough(now state, unexplained []sighting) (left []sighting) {
	for _, seen := range unexplained {
		if len(seen.yields) > 0 && seen.yields[0] == s.reference.answer(now, seen.query) {
			seen.yields = seen.yields[1:]
		}
		if len(seen.yields) > 0 {
			left = append(left, seen)
		}
	}
	return left
}

func checkYields(unexplained []sighting) *failure {
	if len(unexplained) == 0 {
		return nil
	}
	seen := unexplained[0]
	return &failure{symptom: "Watch: yielded a state that was not committed, or out of order", detail: seen.query + " yielded " + seen.yields[0]}
}

func (r *reference) answer(s state, query string) string {
	r.restore(s)
	return describeRows(withPlain(r.dsn(), func(p *plain) ([]string, error) { return p.rows(query) }))
}
