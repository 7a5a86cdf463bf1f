package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

// requestBytes is what one more request costs, in bytes that could be read meanwhile.
const requestBytes = 256 << 10

// Snapshot returns the newest snapshot that is not after a transaction.
func (c *Chain) Snapshot(upTo ltx.TXID) (File, bool) {
	for _, f := range slices.Backward(c.Levels[SnapshotLevel]) {
		if f.Max <= upTo {
			return f, true
		}
	}
	return File{}, false
}

// Plan returns the files that restore a transaction, in order. Its error names what is missing.
func (c *Chain) Plan(txid ltx.TXID) ([]File, error) {
	snapshot, ok := c.Snapshot(txid)
	if !ok {
		return nil, fmt.Errorf("%w: the snapshot of term %d is missing", store.ErrUnusable, c.Terms[0].Number)
	}
	changes, reach := c.changes(snapshot.Max, txid)
	plan := append([]File{snapshot}, changes...)
	if reach < txid {
		return plan, c.missing(reach + 1)
	}
	return plan, nil
}

func (c *Chain) missing(txid ltx.TXID) error {
	return fmt.Errorf("%w: the file with transaction %s of term %d is missing", store.ErrUnusable, txid, c.termOf(txid))
}

// changes returns the cheapest files that lead from one transaction towards another, and how far they get.
// A file that begins too early is harmless, since it holds whole pages.
func (c *Chain) changes(from, to ltx.TXID) ([]File, ltx.TXID) {
	var files []File
	for _, level := range c.Levels[:MergedLevels+1] {
		for _, f := range level {
			if from < f.Max && f.Max <= to {
				files = append(files, f)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(a.Max, b.Max) })
	type step struct {
		reach  ltx.TXID
		cost   int64
		file   File
		before int
	}
	steps := []step{{reach: from}}
	for _, f := range files {
		best := -1
		for i := len(steps) - 1; i >= 0 && steps[i].reach+1 >= f.Min; i-- {
			if steps[i].reach < f.Max && (best < 0 || steps[i].cost < steps[best].cost) {
				best = i
			}
		}
		if best < 0 {
			continue
		}
		next := step{f.Max, steps[best].cost + f.Size + requestBytes, f, best}
		if last := &steps[len(steps)-1]; last.reach < next.reach {
			steps = append(steps, next)
		} else if next.cost < last.cost {
			*last = next
		}
	}
	var path []File
	for i := len(steps) - 1; i > 0; i = steps[i].before {
		path = append(path, steps[i].file)
	}
	slices.Reverse(path)
	return path, steps[len(steps)-1].reach
}

// advise adds to a failure what can still be restored, given the files that are good.
func (c *Chain) advise(ctx context.Context, failure error, good []File) error {
	if len(good) == 0 {
		return failure
	}
	point, err := c.pointOf(ctx, good[len(good)-1])
	if err != nil {
		return failure
	}
	return fmt.Errorf("%w; `litepace restore --at %s` gives the last state before it", failure, point.Time.Format(TimeFormat))
}
