package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// pickForScrub has the file that has gone longest without being read, of those that a restore needs, read again.
// That finds damage which a listing does not show.
func (k *Keeper) pickForScrub() bool {
	age := max(min(k.schedule.Snapshot, 24*time.Hour)/2, time.Minute)
	if time.Since(k.began) < min(age, 10*time.Minute) { // or each restart would download a snapshot
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	var oldest *entry
	for _, s := range k.shelves {
		for _, name := range s.plan {
			if e := s.files[name]; e != nil && time.Since(e.readAt) > age && (oldest == nil || e.readAt.Before(oldest.readAt)) {
				oldest = e
			}
		}
	}
	if oldest != nil {
		oldest.suspect, k.shelves[oldest.History].visitAt = true, time.Time{}
	}
	return oldest != nil
}

// readSuspects settles what has become of the files that the listing lacks or shows changed.
func (v *visit) readSuspects(ctx context.Context) error {
	v.arrange()
	var needed []history.File
	if len(v.chains) > 0 && v.history.Ended.IsZero() {
		needed, _ = v.current().Plan(v.current().Last())
	}
	var suspects []history.File
	v.mu.Lock()
	s := v.shelf(v.id)
	for name, e := range s.files {
		isNeeded := func(f history.File) bool { return f.File == name }
		switch unlisted := e.seenAt.Before(v.sweep.finishedFrom); {
		case unlisted && !slices.ContainsFunc(needed, isNeeded): // a listing that lags costs no more than a merge
			delete(s.files, name)
		case unlisted, e.suspect:
			suspects = append(suspects, e.File)
		case len(needed) > 0 && isNeeded(needed[0]) && e.readAt.Before(v.began) && e.damage == nil && e.Tag != v.current().Terms[0].Snapshot:
			suspects = append(suspects, e.File) // it has changed since an earlier term vouched for it
		}
	}
	v.mu.Unlock()
	return v.read(ctx, suspects)
}

// read notes which of some files are good, damaged or gone.
func (v *visit) read(ctx context.Context, files []history.File) error {
	for _, f := range files {
		err := history.Check(ctx, v.book.Store, f)
		if _, broken := errors.AsType[*history.Broken](err); err != nil && !broken {
			return err
		}
		v.mu.Lock()
		s := v.shelf(v.id)
		if e := s.files[f.File]; errors.Is(err, fs.ErrNotExist) {
			delete(s.files, f.File)
		} else if e != nil {
			e.seenAt, e.readAt, e.suspect, e.damage = time.Now(), time.Now(), false, err
		}
		v.mu.Unlock()
		if err != nil {
			v.logger().Warn("the store has lost or changed a file", "error", err)
		}
	}
	return nil
}

// check says why the last transaction cannot be restored, if it cannot.
func (v *visit) check() error {
	chain := v.current()
	plan, err := chain.Plan(chain.Last())
	names := make([]store.File, len(plan))
	for i, f := range plan {
		if names[i] = f.File; err == nil {
			err = v.damage[f.File]
		}
	}
	if v.setBroken(err); err != nil {
		return err
	}
	v.mu.Lock()
	s := v.shelf(v.id)
	s.plan, s.wholeAt = names, v.sweep.finishedFrom
	v.mu.Unlock()
	if first := chain.Terms[0]; first.Snapshot != plan[0].Tag {
		v.book.Update(v.id, func(h *lease.History) {
			if i := slices.IndexFunc(h.Terms, func(t lease.Term) bool { return t.Number == first.Number }); i >= 0 {
				h.Terms[i].Snapshot = plan[0].Tag
			}
		})
	}
	return nil
}

func (v *visit) setBroken(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.shelf(v.id)
	switch {
	case err != nil && s.broken == nil:
		s.mended = make(chan struct{})
		v.logger().Error("the replica cannot be restored; taking a new snapshot", "error", err)
	case err == nil && s.broken != nil:
		close(s.mended)
		s.mended = nil
		v.logger().Info("the replica can be restored again")
	}
	if s.broken = nil; err != nil {
		s.broken = fmt.Errorf("the replica cannot be restored until a new snapshot is uploaded: %w", err)
	}
}

// snapshotIsDue holds a large snapshot back at first, so that an application which fails at once costs no upload.
func (v *visit) snapshotIsDue() bool {
	const small = 16 << 20
	chain := v.current()
	newest, _ := chain.Snapshot(chain.Last())
	return newest.Max < chain.Last() && time.Since(newest.Time) >= v.schedule.Snapshot &&
		(newest.Size < small || time.Since(v.began) >= min(v.schedule.Snapshot, time.Minute))
}

// snapshot goes through a local file, because there are no checkpoints while Litestream reads one.
func (v *visit) snapshot(ctx context.Context) error {
	f, err := v.put(ctx, func(spool *os.File) (store.File, error) {
		txid, err := v.source.Snapshot(ctx, v.history, spool)
		return store.File{Level: history.SnapshotLevel, Min: 1, Max: txid}, err
	})
	if err != nil {
		return err
	}
	v.logger().Info("uploaded a snapshot", "txid", uint64(f.Max), "bytes", f.Size)
	v.history, v.confirm = v.book.Get(v.id), sync.OnceValue(func() error { return v.book.Confirm(ctx) })
	v.arrange()
	return nil
}
