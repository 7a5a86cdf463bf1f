// Package checkpoint keeps the WAL small, off the commit path.
//
// One goroutine owns the checkpoint connection and sleeps until the writer wakes it.
// It copies the WAL while writes go on. The WAL can only start over once all of it is
// copied and nobody reads it, so for the last part it takes the token that the writer
// holds during each transaction. A writer that outruns the copying waits for the round,
// which then gives reads longer to end. If one outlasts that too, the WAL may double
// before the writer waits again.
//
// Under `litepace run` the rounds are the same, but the supervisor does the copying.
package checkpoint

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/supervisor"
)

const (
	startBytes = 16 << 20                // a round begins
	stallBytes = 40 << 20                // the writer waits for the round
	keepBytes  = supervisor.KeepWALBytes // a larger file is truncated at once, a smaller one when writes stop
	smallBytes = 1 << 20                 // little enough to copy while the writer waits
	maxPasses  = 4

	holdTimeout = 100 * time.Millisecond // for readers to leave the WAL
	longHold    = time.Second            // once the writer has stalled
	lockTimeout = 5 * time.Millisecond
	retryDelay  = 250 * time.Millisecond
	quietDelay  = time.Second
)

// Readers are the reads of this process.
type Readers interface {
	DropSnapshots()
	Oldest() (description string, age time.Duration)
}

// Checkpointer is the writer's gate.
type Checkpointer struct {
	db      *conn.Database
	readers Readers
	log     *slog.Logger

	token   chan struct{} // full while a transaction is open or the WAL is being restarted
	working chan struct{} // full during a round or a pause
	wake    chan struct{}
	cancel  context.CancelFunc
	done    chan struct{}

	used        atomic.Int64 // bytes of the WAL, as of the last commit
	usedBefore  atomic.Int64 // the last restart, which the WAL index shows until the next commit
	startAt     atomic.Int64
	stallAt     atomic.Int64
	blocked     atomic.Bool // by a long read
	checkpoints atomic.Int64

	mu       sync.Mutex
	roundEnd chan struct{} // made by a stalled writer, closed after the next round

	// The goroutine's.
	conn       *conn.Conn
	blockedAt  int64         // how far the WAL was copied when a read blocked it
	stuckSince time.Duration // when it had got that far
	heldAt     time.Duration // when the writer was last held in vain
	culprit    read          // what was in the way then
	nextWarn   time.Duration

	supervisor           supervisor.Line
	supervised           bool
	askedAt, restartedAt time.Duration // when it was last asked for a checkpoint, and for a restart
}

// Start returns a running Checkpointer.
func Start(db *conn.Database, readers Readers, log *slog.Logger) *Checkpointer {
	ctx, cancel := context.WithCancel(context.Background())
	c := &Checkpointer{
		db: db, readers: readers, log: log, cancel: cancel,
		token: make(chan struct{}, 1), working: make(chan struct{}, 1), wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
	c.supervisor.Database = db.Path
	c.supervised = db.Supervised && c.supervisor.Connect() == nil
	c.startAt.Store(startBytes)
	c.stallAt.Store(stallBytes)
	c.nudge() // an earlier process may have left a large file
	go c.run(ctx)
	return c
}

// Enter waits until a transaction may begin.
func (c *Checkpointer) Enter(ctx context.Context) error {
	if c.stalled() {
		select {
		case <-c.requestRound():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	select {
	case c.token <- struct{}{}:
		return nil
	default:
		return take(ctx, c.token)
	}
}

func (c *Checkpointer) stalled() bool { return c.used.Load() >= c.stallAt.Load() }

func take(ctx context.Context, lock chan<- struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Leave ends a transaction, which has used the WAL up to walBytes, or not at all if that is negative.
func (c *Checkpointer) Leave(walBytes int64) {
	if walBytes >= 0 {
		c.used.Store(walBytes)
	}
	<-c.token
	if walBytes >= c.startAt.Load() {
		c.nudge()
	}
}

// Saw is told by a reader how much of the WAL is in use.
func (c *Checkpointer) Saw(walBytes int64) {
	if walBytes > c.used.Load() && walBytes != c.usedBefore.Load() {
		if c.used.Store(walBytes); walBytes >= c.startAt.Load() {
			c.nudge()
		}
	}
}

// Pause waits for the round in progress and starts no other until resume is called.
// Meanwhile the caller may write without passing the gate.
func (c *Checkpointer) Pause(ctx context.Context) (resume func(), err error) {
	if err := take(ctx, c.working); err != nil {
		return nil, err
	}
	return func() {
		<-c.working
		c.nudge()
	}, nil
}

func (c *Checkpointer) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Checkpointer) requestRound() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.roundEnd == nil {
		c.roundEnd = make(chan struct{})
	}
	c.nudge()
	return c.roundEnd
}

func (c *Checkpointer) endRound() {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.wake: // commits during the round asked for it
	default:
	}
	if c.roundEnd != nil {
		close(c.roundEnd)
		c.roundEnd = nil
	}
}

// Stats returns how often the WAL was started over, and the size of its file.
func (c *Checkpointer) Stats() (checkpoints, fileBytes int64) {
	return c.checkpoints.Load(), c.fileBytes()
}

func (c *Checkpointer) fileBytes() int64 {
	info, err := os.Stat(c.db.WALPath())
	if err != nil {
		return 0
	}
	return info.Size()
}

// Stop ends the goroutine. The writer must be idle from now on.
func (c *Checkpointer) Stop() {
	c.cancel()
	<-c.done
}

func (c *Checkpointer) run(ctx context.Context) {
	defer close(c.done)
	defer c.supervisor.Close()
	defer func() { _ = c.conn.Close() }() // the writer closes last, and makes the last checkpoint
	var again <-chan time.Time            // nil once the file is small, so that an idle database never wakes
	var lastUsed int64
	for {
		quiet := false
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		case <-again:
			quiet = c.used.Load() == lastUsed
		}
		if quiet || c.blocked.Load() || c.used.Load() >= startBytes || c.fileBytes() > keepBytes {
			c.round(ctx, quiet)
		}
		c.endRound()
		switch lastUsed, again = c.used.Load(), nil; {
		case c.blocked.Load():
			again = time.After(retryDelay)
		case c.fileBytes() >= startBytes && !c.supervised: // truncating would cost Litestream a snapshot
			again = time.After(quietDelay)
		default:
			_ = c.conn.Close() // it has written nothing, and an idle database should not keep it
			c.conn = nil
		}
	}
}
