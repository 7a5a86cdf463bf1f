package checkpoint

import (
	"context"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/supervisor"
)

const (
	maxRestarts = 3
	// A Restart that a long read in another process defeats holds the writer for nothing.
	restartEvery = 5 * time.Second
	// Readers in other Litepace processes let go of a snapshot within this time.
	snapshotLife = 6 * time.Millisecond
)

// delegate has the supervisor start the WAL over. Only it can: it has to copy each frame
// before that is overwritten, and holds a read lock that keeps everyone else from trying.
func (c *Checkpointer) delegate(ctx context.Context) (restarted bool, err error) {
	blocked := c.blocked.Load()
	if _, age := c.readers.Oldest(); age > supervisor.LongestRead || blocked && clock.Now() < c.askedAt+retryDelay/2 {
		return false, nil
	}
	defer func() { c.askedAt = clock.Now() }()
	ctx, cancel := context.WithTimeout(ctx, c.db.BusyTimeout*3/4) // stalled writes must not time out
	defer cancel()
	waits, _ := c.supervisor.Ask(ctx, supervisor.HoldAtMost(c.db.BusyTimeout/2)) // an older supervisor refuses
	if _, err := c.supervisor.Ask(ctx, supervisor.Prepare); err != nil {
		return false, err
	}
	if err := take(ctx, c.token); err != nil {
		return false, nil // a long transaction
	}
	defer func() { <-c.token }()
	c.readers.DropSnapshots()
	restarted, err = c.supervisor.Ask(ctx, supervisor.Checkpoint)

	// An older supervisor has succeeded only if no read was open at the last instant.
	if !waits && !restarted && (!blocked || clock.Now() > c.restartedAt+restartEvery) {
		for try := 0; try < maxRestarts && !restarted && err == nil && (try == 0 || !blocked); try++ {
			c.readers.DropSnapshots()
			time.Sleep(snapshotLife)
			restarted, err = c.supervisor.Ask(ctx, supervisor.Restart)
		}
		c.restartedAt = clock.Now()
	}
	if restarted {
		c.used.Store(0)
	}
	return restarted, err
}
