package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
)

// tier is a level into which Litestream merges the files of the level below. That
// happens on a timer, and sooner when there are many, so that a restore needs few.
type tier struct {
	every time.Duration
	many  int

	at      time.Time // of the last merge
	upTo    ltx.TXID
	pending int // files below that are not merged yet
}

// compactor is the state of the goroutine that merges and deletes.
type compactor struct {
	*Stream
	tiers      [3]tier // levels 1 to 3
	snapshotAt time.Time
	snapshotOf ltx.TXID
	prunedAt   time.Time
}

func (s *Stream) compactLoop() {
	now := time.Now()
	c := &compactor{Stream: s, snapshotAt: now, snapshotOf: 1, tiers: [3]tier{
		{every: min(30*time.Second, s.schedule.FineRetention), many: 200, at: now, upTo: 1},
		{every: 5 * time.Minute, many: 16, at: now, upTo: 1},
		{every: time.Hour, many: 16, at: now, upTo: 1},
	}}
	for delay := time.Second; lease.Sleep(s.ctx, delay); {
		ctx, cancel := context.WithTimeout(s.ctx, time.Hour)
		err := errors.Join(c.merge(ctx), c.snapshot(), c.prune(ctx))
		cancel()
		if err == nil {
			delay = time.Second
		} else if s.ctx.Err() == nil {
			delay = min(2*delay, 5*time.Minute)
			s.log.Warn("cannot compact the replica", "error", err, "retry_in", delay)
		}
	}
}

func (c *compactor) merge(ctx context.Context) error {
	confirmed, _, _ := c.Status()
	c.tiers[0].pending = int(confirmed) - int(c.tiers[0].upTo)
	for i := range c.tiers {
		t := &c.tiers[i]
		if t.pending <= 0 || t.pending < t.many && time.Since(t.at) < t.every {
			continue
		}
		merged, err := c.db.Compact(ctx, i+1)
		if err != nil {
			return fmt.Errorf("level %d: %w", i+1, err)
		}
		t.at, t.upTo, t.pending = time.Now(), merged.MaxTXID, 0
		if i+1 < len(c.tiers) {
			c.tiers[i+1].pending++
		}
		if i == 0 {
			c.dropLocalBefore(merged.MaxTXID)
		}
	}
	return nil
}

// dropLocalBefore frees the local disk. Litestream needs only its last file, and would keep minutes of them.
func (c *compactor) dropLocalBefore(txid ltx.TXID) {
	entries, _ := os.ReadDir(c.db.LTXLevelDir(0)) // the next merge tries again
	for _, entry := range entries {
		if _, last, err := ltx.ParseFilename(entry.Name()); err == nil && last < txid {
			_ = os.Remove(filepath.Join(c.db.LTXLevelDir(0), entry.Name()))
		}
	}
}

// snapshot goes through a local file, because there are no checkpoints while Litestream reads one.
func (c *compactor) snapshot() error {
	if confirmed, _, _ := c.Status(); time.Since(c.snapshotAt) < c.schedule.Snapshot || confirmed <= c.snapshotOf {
		return nil
	}
	name, err := c.site.Scratch()
	if err != nil {
		return err
	}
	spool, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(name)
	defer spool.Close()
	txid, err := c.wal.Snapshot(c.ctx, spool)
	if err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file, err := c.client.WriteLTXFile(c.ctx, litestream.SnapshotLevel, 1, txid, spool)
	if err != nil {
		return err
	}
	c.snapshotAt, c.snapshotOf = time.Now(), txid
	c.log.Info("uploaded a snapshot", "txid", uint64(txid), "bytes", file.Size)
	return nil
}

// prune deletes what no restore to a time within the retention period needs.
func (c *compactor) prune(ctx context.Context) error {
	if time.Since(c.prunedAt) < min(c.schedule.Retention/4, c.schedule.FineRetention) {
		return nil
	}
	cutoff := time.Now().Add(-c.schedule.Retention)
	err := errors.Join(c.db.EnforceL0RetentionByTime(ctx), c.pruneFiles(ctx, cutoff), c.pruneTerms(ctx, cutoff))
	if err == nil {
		c.prunedAt = time.Now()
	}
	return err
}

// pruneFiles keeps the newest snapshot from before the cutoff, and all that follows it.
// Litestream's own rule would delete that snapshot, and with it the start of the period.
func (c *compactor) pruneFiles(ctx context.Context, cutoff time.Time) error {
	old, err := litestream.FindLTXFiles(ctx, c.client, litestream.SnapshotLevel, false, func(f *ltx.FileInfo) (bool, error) {
		return f.CreatedAt.Before(cutoff), nil
	})
	if err != nil || len(old) == 0 {
		return err
	}
	base := old[len(old)-1].MaxTXID
	if err := c.client.DeleteLTXFiles(ctx, old[:len(old)-1]); err != nil || base == 1 {
		return err
	}
	for i := range c.tiers {
		needless := base
		if i+1 < len(c.tiers) {
			needless = min(base, c.tiers[i+1].upTo)
		}
		if err := c.db.EnforceRetentionByTXID(ctx, i+1, needless+1); err != nil {
			return err
		}
	}
	return nil
}

// pruneTerms deletes the terms that had a successor by the cutoff, and those that never became ready.
// The files go first, so that a crash leaves none that the record has forgotten.
func (c *compactor) pruneTerms(ctx context.Context, cutoff time.Time) error {
	record := c.lease.Record()
	ready := record.Ready()
	for _, term := range record.Terms {
		superseded := slices.ContainsFunc(ready, func(later lease.Term) bool {
			return later.Number > term.Number && later.Start.Before(cutoff)
		})
		if term.Ready && !superseded {
			continue
		}
		if err := c.lease.Err(); err != nil {
			return err
		}
		if err := c.store.Term(term.Number).DeleteAll(ctx); err != nil {
			return err
		}
		c.lease.Amend(func(r *lease.Record) {
			r.Terms = slices.DeleteFunc(r.Terms, func(t lease.Term) bool { return t.Number == term.Number })
		})
		c.log.Info("deleted an old term", "deleted_term", term.Number)
	}
	return nil
}
