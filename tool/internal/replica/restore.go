package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

// Restore is what `litepace restore` was told.
type Restore struct {
	Pair
	At      time.Time // zero for the latest state
	Force   bool      // set an existing file aside
	Promote bool      // make the restored state the replica's current one
	Log     *slog.Logger
}

// Restored is the outcome of a restore.
type Restored struct {
	history.Point
	Aside   string // where the old file went
	NewTerm int64  // after a promotion
}

const promoteLease = 10 * time.Second

// Run restores. Until the restored file has been verified, it changes nothing.
func (r Restore) Run(ctx context.Context) (result Restored, err error) {
	if time.Until(r.At) > time.Minute {
		return result, fmt.Errorf("%s is in the future; leave out --at for the latest state", r.At.Format(history.TimeFormat))
	}
	if info, err := os.Stat(r.DB); err == nil && !info.IsDir() && !r.Force {
		return result, fmt.Errorf("%s exists; choose another --db, or add --force to set it aside", r.DB)
	}
	d, err := openDatabase(ctx, r.Pair, r.Log)
	if err != nil {
		return result, err
	}
	defer d.site.Close()
	if err := d.site.Lock(); err != nil {
		return result, fmt.Errorf("%s: %w", r.DB, err)
	}
	record, err := readRecord(ctx, d.store)
	if err != nil {
		return result, err
	}
	if r.Promote {
		if err := d.seize(ctx); err != nil {
			return result, err
		}
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSyncTimeout)
			defer cancel()
			err = errors.Join(err, d.stop(ctx))
		}()
		record = d.holder.Record()
	}
	restored, point, err := d.fetch(ctx, record, r.At, true)
	if result.Point = point; err != nil {
		return result, err
	}
	if d.site.Exists() && !r.Force {
		return result, fmt.Errorf("%s was created during the restore", r.DB)
	}
	current, _ := record.Current()
	if result.Aside, err = d.site.Install(restored, d.store.Model(current.Number), current.Mode); err != nil || !r.Promote {
		return result, err
	}
	result.NewTerm = record.Last().Number
	return result, d.begin(ctx, point, stream.Schedule{Sync: time.Second})
}

// seize takes a lease that is free or runs out, and refuses one that is being renewed.
func (d *database) seize(ctx context.Context) error {
	if err := d.prepare(ctx, lease.Candidate{Time: promoteLease}); err != nil {
		return err
	}
	var heartbeat uint64
	for {
		if err := d.tryLease(ctx, true); err != nil || d.holder != nil {
			return err
		}
		switch record := d.candidate.Record(); {
		case record.Owner == nil:
		case heartbeat == 0:
			heartbeat = record.Heartbeat
			d.log.Info("waiting for the lease to run out", "primary", record.Owner.Name)
		case heartbeat != record.Heartbeat:
			return d.blame(fmt.Errorf("%s is its primary; stop the standbys and then that, before you promote", record.Owner.Name))
		}
		if !lease.Sleep(ctx, lookEvery) {
			return ctx.Err()
		}
	}
}

// readRecord reads the record of a replica that must hold a database.
func readRecord(ctx context.Context, replica store.Store) (lease.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	record, _, err := lease.Read(ctx, replica)
	if _, begun := record.Current(); err == nil && !begun {
		err = history.ErrEmpty
	}
	if err != nil {
		return record, fmt.Errorf("%s: %w", replica, err)
	}
	return record, nil
}

// List returns the times that a replica can restore.
func List(ctx context.Context, url string, log *slog.Logger) ([]history.Span, error) {
	replica, err := store.Open(ctx, url, "", log)
	if err != nil {
		return nil, err
	}
	record, err := readRecord(ctx, replica)
	if err != nil {
		return nil, err
	}
	return history.Spans(ctx, replica, record)
}
