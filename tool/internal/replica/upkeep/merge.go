package upkeep

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// tiers say how the files of each level are merged into the next: those of
// one period become one, and sooner when there are many, so that a restore needs few.
var tiers = [history.MergedLevels]struct {
	period time.Duration
	many   int
}{{30 * time.Second, 200}, {5 * time.Minute, 16}, {time.Hour, 16}}

func (v *visit) merge(ctx context.Context) error {
	for level := range tiers {
		for group := v.nextGroup(level); group != nil; group = v.nextGroup(level) {
			if err := v.confirm(); err != nil {
				return err
			}
			if err := v.mergeGroup(ctx, group); err != nil {
				return fmt.Errorf("merge level %d: %w", level, err)
			}
			v.arrange()
		}
	}
	return nil
}

// nextGroup returns the oldest files of a level that are not merged, once no later file can join them.
// It stops at a gap, and so goes on after a snapshot has made up for a lost file.
func (v *visit) nextGroup(level int) (group []history.File) {
	chain, period := v.current(), tiers[level].period
	if level == 0 {
		period = min(period, v.schedule.FineRetention)
	}
	done := chain.Levels[history.SnapshotLevel][0].Max
	for _, merged := range chain.Levels[level+1 : history.MergedLevels+1] {
		if len(merged) > 0 {
			done = max(done, merged[len(merged)-1].Max)
		}
	}
	for _, f := range chain.Levels[level] {
		switch {
		case f.Max <= done || v.damage[f.File] != nil:
		case len(group) > 0 && (f.Min > done+1 || f.Time.Sub(group[0].Time) >= period || len(group) == tiers[level].many):
			return group
		default:
			group, done = append(group, f), f.Max
		}
	}
	return nil
}

func (v *visit) mergeGroup(ctx context.Context, group []history.File) error {
	var unreadable error
	merged, err := v.put(ctx, func(spool *os.File) (store.File, error) {
		buffer := bufio.NewWriterSize(spool, 256<<10)
		unreadable = history.Merge(ctx, v.book.Store, group, v.openLocal, buffer)
		name := store.File{Level: group[0].Level + 1, Min: group[0].Min, Max: group[len(group)-1].Max}
		return name, errors.Join(unreadable, buffer.Flush())
	})
	if unreadable != nil && ctx.Err() == nil && !store.IsAway(unreadable) {
		v.distrustLocal(group)
		return errors.Join(err, v.read(ctx, group))
	}
	if err == nil && merged.Level == 1 {
		v.source.Merged(v.history, merged.Max)
	}
	return err
}

// openLocal returns nil unless the file that was uploaded is still on this machine.
func (v *visit) openLocal(f history.File) io.ReadCloser {
	v.mu.Lock()
	path := v.shelf(v.id).files[f.File].local
	v.mu.Unlock()
	local, err := os.Open(path)
	if err != nil {
		return nil
	}
	if info, err := local.Stat(); err != nil || info.Size() != f.Size { // one without pages may have taken its place
		_ = local.Close()
		return nil
	}
	return local
}

func (v *visit) distrustLocal(files []history.File) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, f := range files {
		v.shelf(v.id).files[f.File].local = ""
	}
}

// covers reports whether a merged file holds the transactions of another.
func covers(merged, f history.File) bool { return merged.Min <= f.Min && f.Max <= merged.Max }
