package checkpoint

import (
	"context"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/engine"
)

// round tries to start the WAL over. When quiet, nothing has been written for a while.
func (c *Checkpointer) round(ctx context.Context, quiet bool) {
	if take(ctx, c.working) != nil {
		return
	}
	defer func() { <-c.working }()
	stalled := c.stalled()
	restarted, err := c.restart(ctx, quiet, stalled)
	c.blocked.Store(!restarted)
	if restarted {
		c.checkpoints.Add(1)
		c.startAt.Store(startBytes)
		c.stallAt.Store(stallBytes)
		c.culprit = read{}
		return
	}
	c.startAt.Store(c.used.Load() + smallBytes)
	if stalled {
		c.stallAt.Store(max(2*c.used.Load(), stallBytes))
	}
	if ctx.Err() == nil {
		c.warn(err)
	}
	if err != nil {
		c.blockedAt = -1
		_ = c.conn.Close() // err says more
		c.conn = nil
	}
}

func (c *Checkpointer) restart(ctx context.Context, quiet, stalled bool) (restarted bool, err error) {
	if c.supervised = c.supervisor.Connect() == nil; c.supervised {
		return c.delegate(ctx)
	}
	if c.conn == nil {
		if c.conn, err = c.db.Open(ctx, conn.Checkpointer, new(conn.Activity)); err != nil {
			return false, err
		}
	}
	p, err := c.copyMost()
	if err != nil {
		return false, err
	}
	if !c.blocked.Load() {
		c.blockedAt = -1
	}
	c.noteProgress(p)
	patience := c.patience(stalled)
	if c.stuckFor() >= patience && !p.Contended && p.Copied < p.Used {
		return false, nil
	}
	if err := take(ctx, c.token); err != nil {
		return false, err
	}
	defer func() { <-c.token }()
	mode := engine.Restart
	if quiet || c.fileBytes() > keepBytes {
		mode = engine.Truncate
	}
	return c.finish(ctx, mode, patience)
}

// patience is how long a read may be in the way while the writer is held.
func (c *Checkpointer) patience(stalled bool) time.Duration {
	switch {
	case stalled:
		return max(min(longHold, c.db.BusyTimeout/5), holdTimeout)
	case c.blocked.Load() && clock.Now() < c.heldAt+longHold:
		return 0
	default:
		return holdTimeout
	}
}

func (c *Checkpointer) noteProgress(p conn.Progress) {
	if p.Contended || p.Copied != c.blockedAt {
		c.stuckSince = clock.Now()
	}
	if !p.Contended {
		c.blockedAt = p.Copied
	}
}

func (c *Checkpointer) stuckFor() time.Duration { return clock.Now() - c.stuckSince }

// copyMost copies while writes go on, for as long as that leaves less and less to do.
func (c *Checkpointer) copyMost() (p conn.Progress, err error) {
	for range maxPasses {
		before := p.Copied
		if p, err = c.conn.Checkpoint(engine.Passive, 0); err != nil || p.Contended {
			break
		}
		if left := c.used.Load() - p.Copied; left < smallBytes || p.Copied == before {
			break
		}
	}
	return p, err
}

// finish copies the rest and restarts the WAL, while the writer is held.
//
// It polls rather than let SQLite wait: SQLite would wait for one lock, which
// overlapping readers can hold for ever even though each of them is short.
// It does not rest between tries, since those are what holds the writers of other processes.
func (c *Checkpointer) finish(ctx context.Context, mode engine.CheckpointMode, patience time.Duration) (restarted bool, err error) {
	giveUp := clock.Now() + c.db.BusyTimeout/2
	c.readers.DropSnapshots()
	p, err := c.conn.Checkpoint(engine.Passive, 0)
	c.noteProgress(p) // copying takes what the disk needs, and does not count as waiting
	for err == nil {
		c.readers.DropSnapshots()
		c.culprit.description, c.culprit.age = c.readers.Oldest()
		if p, err = c.conn.Checkpoint(mode, lockTimeout); err == nil && !p.Blocked {
			c.usedBefore.Store(p.Used)
			c.used.Store(0)
			return true, nil
		}
		if c.noteProgress(p); c.stuckFor() >= patience || clock.Now() >= giveUp || ctx.Err() != nil {
			break
		}
		if p.Contended {
			time.Sleep(time.Millisecond)
		}
	}
	if patience > 0 {
		c.heldAt = clock.Now()
	}
	return false, err
}

// read is the oldest read of this process at some moment.
type read struct {
	description string
	age         time.Duration
}

// warn logs why the WAL is growing, at once and then every half minute.
func (c *Checkpointer) warn(err error) {
	const interval = 30 * time.Second
	now := clock.Now()
	if now < c.nextWarn {
		return
	}
	c.nextWarn = now + interval
	log := c.log.With("database", c.db.Path, "wal_bytes", c.fileBytes())
	if err != nil {
		log.Error("litepace: checkpoint failed, so the WAL grows", "error", err)
		return
	}
	oldest := c.culprit // it may have ended since
	if description, age := c.readers.Oldest(); age > oldest.age {
		oldest = read{description, age}
	}
	// A read that was in the way for most of the wait is not younger than that.
	if oldest.age < holdTimeout/2 {
		log.Warn("litepace: a transaction in another process, or another open of this file, keeps the WAL growing")
		return
	}
	log.Warn("litepace: a long read keeps the WAL growing", "reader", oldest.description, "open_for", oldest.age.Round(time.Millisecond))
}
