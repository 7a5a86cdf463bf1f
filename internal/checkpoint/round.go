package checkpoint

import (
	"context"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
)

// round tries to start the WAL over. When quiet, nothing has been written for a while.
func (c *Checkpointer) round(ctx context.Context, quiet bool) {
	if take(ctx, c.working) != nil {
		return
	}
	defer func() { <-c.working }()
	restarted, err := c.restart(ctx, quiet)
	c.blocked.Store(!restarted)
	if restarted {
		c.checkpoints.Add(1)
		c.startAt.Store(startBytes)
		c.nextWarn = 0
		return
	}
	c.startAt.Store(c.used.Load() + smallBytes)
	if ctx.Err() == nil {
		c.warn(err)
	}
	if err != nil {
		c.blockedAt = -1
		_ = c.conn.Close() // err says more
		c.conn = nil
	}
}

func (c *Checkpointer) restart(ctx context.Context, quiet bool) (restarted bool, err error) {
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
	if c.blocked.Load() && !p.Contended && p.Copied == c.blockedAt && p.Copied < p.Used {
		return false, nil // the same read is still open: holding the writer would not help
	}
	if err := take(ctx, c.token); err != nil {
		return false, err
	}
	defer func() { <-c.token }()
	mode := conn.Restart
	if quiet || c.fileBytes() > keepBytes {
		mode = conn.Truncate
	}
	return c.finish(ctx, mode)
}

// copyMost copies while writes go on, for as long as that leaves less and less to do.
func (c *Checkpointer) copyMost() (p conn.Progress, err error) {
	for range maxPasses {
		before := p.Copied
		if p, err = c.conn.Checkpoint(conn.Passive, 0); err != nil || p.Contended {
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
func (c *Checkpointer) finish(ctx context.Context, mode conn.CheckpointMode) (restarted bool, err error) {
	giveUp := clock.Now() + c.db.BusyTimeout/2
	patience := holdTimeout
	for patience > 0 && clock.Now() < giveUp && ctx.Err() == nil {
		c.readers.DropSnapshots()
		p, err := c.conn.Checkpoint(conn.Passive, 0)
		start := clock.Now() // copying takes what the disk needs, and does not count as waiting
		if err == nil && !p.Contended {
			c.readers.DropSnapshots()
			p, err = c.conn.Checkpoint(mode, lockTimeout)
		}
		switch {
		case err != nil:
			return false, err
		case !p.Blocked:
			c.used.Store(0)
			return true, nil
		}
		time.Sleep(time.Millisecond)
		if !p.Contended && p.Copied == c.blockedAt {
			patience -= clock.Now() - start
		} else if !p.Contended {
			c.blockedAt = p.Copied
		}
	}
	return false, nil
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
	reader, age := c.readers.Oldest()
	if age < holdTimeout {
		log.Warn("litepace: a transaction in another process, or another open of this file, keeps the WAL growing")
		return
	}
	log.Warn("litepace: a long read keeps the WAL growing", "reader", reader, "open_for", age.Round(time.Millisecond))
}
