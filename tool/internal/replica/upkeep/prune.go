package upkeep

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
)

const (
	// mostFiles of a level are kept once they are merged. At level 1 that is a week of steady writing.
	mostFiles = 7 * 24 * 120
	// mostTerms of a chain are named in the record, which is written all the time.
	mostTerms, mostTermsInDirectory = 32, 4
)

// prune deletes what no restore to a time within the retention period needs.
//
// The record forgets a term before its files go. A crash in between leaves strays, which the next term deletes.
func (v *visit) prune(ctx context.Context) error {
	cutoff := time.Now().Add(-v.schedule.Retention)
	var needless []history.File
	var forget []int64
	for i, chain := range v.chains {
		ended := v.history.Ended
		if i+1 < len(v.chains) {
			ended = v.chains[i+1].Terms[0].Start
		}
		if ended.IsZero() {
			needless = append(needless, v.needless(chain, cutoff)...)
			forget = append(forget, v.forgettable(chain, needless, cutoff)...)
		} else if ended.Before(cutoff) {
			needless = append(needless, slices.Concat(chain.Levels[:]...)...)
			for _, term := range chain.Terms {
				forget = append(forget, term.Number)
			}
		}
	}
	for _, f := range v.strays {
		// Those of this term may yet count. Others are kept for the period, in case an old record was put back.
		if f.Term < v.book.Term && (f.Time.Before(cutoff) || f.Max == 1 && len(v.chains) > 0) {
			needless = append(needless, f)
		}
	}
	if len(needless)+len(forget) == 0 {
		return nil
	}
	if err := v.confirm(); err != nil { // so that the successor of a chain that goes is sure to count
		return err
	}
	if len(forget) > 0 {
		v.book.Update(v.id, func(h *lease.History) {
			h.Terms = slices.DeleteFunc(h.Terms, func(t lease.Term) bool { return slices.Contains(forget, t.Number) })
		})
		if err := v.book.Confirm(ctx); err != nil {
			return err
		}
	}
	return v.delete(ctx, needless)
}

func (v *visit) delete(ctx context.Context, files []history.File) error {
	keys := make([]string, len(files))
	for i, f := range files {
		keys[i] = f.Key
	}
	if err := v.book.Store.Delete(ctx, keys); err != nil {
		return err
	}
	v.logger().Debug("deleted old files", "files", len(files))
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, f := range files {
		delete(v.shelf(v.id).files, f.File)
	}
	return nil
}

// needless keeps the newest snapshot from before the cutoff, and of what follows, all that is not merged long ago.
func (v *visit) needless(chain *history.Chain, cutoff time.Time) (files []history.File) {
	snapshots := chain.Levels[history.SnapshotLevel]
	base := 0
	for i, f := range snapshots {
		if f.Time.Before(cutoff) && v.damage[f.File] == nil {
			base = i
		}
	}
	for level, changes := range chain.Levels[:history.MergedLevels+1] {
		before := v.cutoffOf(chain, level, cutoff)
		for _, f := range changes {
			if f.Max <= snapshots[base].Max && snapshots[base].Time.Before(cutoff) || v.mergedBefore(chain, f, before) {
				files = append(files, f)
			}
		}
	}
	return append(files, snapshots[:base]...)
}

// cutoffOf a level is the time before which its files go, once they are merged.
// Level 0 ages only while there are uploads, so that an idle replica is left alone.
func (v *visit) cutoffOf(chain *history.Chain, level int, cutoff time.Time) time.Time {
	files := chain.Levels[level]
	later := func(t time.Time) {
		if t.After(cutoff) {
			cutoff = t
		}
	}
	if len(files) > mostFiles {
		later(files[len(files)-mostFiles].Time)
	}
	if level == 0 && len(files) > 0 {
		later(files[len(files)-1].Time.Add(-v.schedule.FineRetention))
		if excess := len(chain.Terms) - v.mostTerms(); excess > 0 {
			if i := slices.IndexFunc(files, func(f history.File) bool { return f.Term > chain.Terms[excess].Number }); i >= 0 {
				later(files[i].Time)
			}
		}
	}
	return cutoff
}

func (v *visit) mostTerms() int {
	if v.book.Directory {
		return mostTermsInDirectory
	}
	return mostTerms
}

// mergedBefore goes by the time of the merged file, so that all the files in it go together.
func (v *visit) mergedBefore(chain *history.Chain, f history.File, t time.Time) bool {
	for _, level := range chain.Levels[f.Level+1 : history.MergedLevels+1] {
		i := sort.Search(len(level), func(i int) bool { return level[i].Max >= f.Max })
		if i < len(level) && covers(level[i], f) && level[i].Time.Before(t) && v.damage[level[i].File] == nil {
			return true
		}
	}
	return false
}

// forgettable returns the terms in the middle of a chain that the record need not name, as their uploads are merged.
func (v *visit) forgettable(chain *history.Chain, needless []history.File, cutoff time.Time) (terms []int64) {
	if slices.ContainsFunc(v.strays, func(f history.File) bool { return f.Level > 0 && f.Max > 1 && f.Term < v.book.Term }) {
		return nil // only the entries keep these from counting
	}
	uploads := map[int64]int{}
	for _, f := range chain.Levels[0] {
		uploads[f.Term]++
	}
	for _, f := range needless {
		if f.Level == 0 {
			uploads[f.Term]--
		}
	}
	for i := 1; i < len(chain.Terms)-1; i++ {
		old := chain.Terms[i+1].Start.Before(cutoff) || i <= len(chain.Terms)-v.mostTerms()
		if term := chain.Terms[i].Number; old && uploads[term] == 0 {
			terms = append(terms, term)
		}
	}
	return terms
}
