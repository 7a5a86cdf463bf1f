package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/primary"
	"github.com/litepace/litepace/tool/internal/replica/site"
)

// tracker keeps one copy. In a directory it closes one that is idle, so that thousands cost little.
type tracker struct {
	follower  *follower
	site      *site.Site
	copy      *copyFile
	closed    site.Fingerprint
	changedAt time.Time
	retryAt   time.Time

	mu         sync.Mutex    // for status
	at         history.Place // zero while it is unknown
	asOf       time.Time
	restoredAt time.Time
	fault      error
}

const closeAfter = 5 * time.Second

func (t *tracker) step(ctx context.Context, replica string, h lease.History, asOf time.Time) error {
	began := time.Now()
	if began.Before(t.retryAt) {
		return nil
	}
	to := history.Place{Identity: catalog.Identity(replica, h.ID), Chain: h.Chain(), TXID: h.Last().TXID}
	err := t.advance(ctx, h, to)
	if err != nil && t.follower.Directory {
		if t.retryAt = time.Now().Add(time.Second + 4*time.Since(began)); ctx.Err() == nil && !t.failing() {
			t.follower.Log.Warn("a copy is behind; trying again", "name", h.Name, "error", err)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fault = err; err == nil {
		t.asOf, t.restoredAt = asOf, began
	}
	return err
}

func (t *tracker) failing() bool { return t.fault != nil && !errors.Is(t.fault, errNotYet) }

func (t *tracker) setPlace(at history.Place) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.at = at
}

func (t *tracker) advance(ctx context.Context, h lease.History, to history.Place) error {
	if t.copy != nil && t.at.Identity != "" && t.at.Identity != to.Identity { // its pages may have another size
		if err := t.close(); err != nil {
			return err
		}
	}
	if t.copy == nil && t.at == to && t.site.Still(t.closed) {
		return nil
	}
	if t.copy == nil {
		if err := t.open(ctx, h, to); err != nil {
			return err
		}
	} else if tampered, err := t.copy.tampered(ctx); err != nil {
		return err
	} else if tampered {
		t.follower.Log.Warn("another process wrote to the copy; undoing that", "copy", t.site.Path)
		t.setPlace(history.Place{Identity: to.Identity})
	}
	if t.site.Protect(); t.at == to {
		if !t.follower.Directory || time.Since(t.changedAt) < closeAfter {
			return nil
		} else if t.copy.emptyWAL(ctx) {
			return t.close()
		}
		t.changedAt = time.Now() // a reader is in the way
		return nil
	}
	from := t.at.TXID
	if !t.at.Leads(to) {
		from = 0
	}
	err := history.Advance(ctx, t.follower.store, h, from, func(files []history.File) error {
		if files[0].Level == history.SnapshotLevel {
			t.follower.Log.Info("refreshing the whole copy", "copy", t.site.Path, "term", h.Last().Number)
		}
		return t.copy.apply(ctx, t.follower.store, files, to)
	})
	if t.changedAt = time.Now(); err == nil {
		t.setPlace(to)
	}
	return err
}

// open opens the copy from an earlier run, which readers may still have open, or else restores one.
func (t *tracker) open(ctx context.Context, h lease.History, latest history.Place) (err error) {
	if err := t.site.Recover(); err != nil {
		return fmt.Errorf("%w: %w", errLocal, err)
	}
	left, ours := t.site.Following()
	same := ours && t.site.Exists() && left.Identity == latest.Identity
	if ours && t.site.Exists() && left.Identity == "" { // the first release kept no place
		stamp, err := t.site.Stamp(ctx)
		same = err == nil && stamp.Replica == latest.Identity
	}
	if !same {
		if ours && site.ReplicaOf(left.Identity) == site.ReplicaOf(latest.Identity) { // of a database that had this name
			if err := t.drop(site.ReplicaOf(latest.Identity)); err != nil {
				return fmt.Errorf("%w: %w", errLocal, err)
			}
		}
		if left, err = t.restore(ctx, h, latest); err != nil {
			return err
		}
	}
	if t.copy, err = openCopy(ctx, t.site.Path); err != nil {
		return fmt.Errorf("%w: %w", errLocal, err)
	}
	if !t.site.Still(left.Fingerprint) {
		left.Place = history.Place{Identity: latest.Identity}
	}
	t.setPlace(left.Place)
	return nil
}

func (t *tracker) restore(ctx context.Context, h lease.History, latest history.Place) (left site.Following, err error) {
	f := t.follower
	path, err := f.home.Scratch()
	if err != nil {
		return left, fmt.Errorf("%w: %w", errLocal, err)
	}
	defer os.Remove(path)
	if _, err := history.Restore(ctx, f.store, h, time.Time{}, path); err != nil {
		return left, err
	}
	left = site.Following{Place: latest, Fingerprint: site.Mark(path)}
	aside, err := t.site.Install(primary.Restored(f.store, h, path))
	if aside != "" {
		f.Log.Warn("set the old local database aside; delete it once it is not needed", "in", aside)
	}
	if err == nil {
		err = t.site.Follow(left)
	}
	if err != nil {
		return left, fmt.Errorf("%w: %w", errLocal, err)
	}
	return left, nil
}

// close records the copy's place, if it can make the file stand alone. The next open then goes on from there.
func (t *tracker) close() (err error) {
	if t.copy == nil {
		return nil
	}
	ctx := context.Background()
	tampered, err := t.copy.tampered(ctx)
	if tampered {
		t.setPlace(history.Place{Identity: t.at.Identity})
	} else if err == nil && t.at.TXID > 0 {
		t.copy.emptyWAL(ctx)
		t.closed = site.Mark(t.site.Path)
		err = t.site.Follow(site.Following{Place: t.at, Fingerprint: t.closed})
	}
	err = errors.Join(err, t.copy.close())
	t.copy = nil
	return err
}

// drop deletes the copy, if it is a follower's of this replica. Its readers keep the old file.
func (t *tracker) drop(replica string) error {
	err := t.copy.close()
	t.copy = nil
	if left, ours := t.site.Following(); ours && site.ReplicaOf(left.Identity) == replica {
		err = errors.Join(err, t.site.Unlink(), t.site.Unfollow())
		if t.follower.Directory {
			err = errors.Join(err, os.RemoveAll(t.site.Dir))
		}
	}
	return err
}

func (t *tracker) status(term int64, shared error) monitor.Database {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := monitor.Describe(t.site.Path, term, uint64(t.at.TXID), t.asOf, cmp.Or(shared, t.fault))
	d.RestoredAt = t.restoredAt
	return d
}
