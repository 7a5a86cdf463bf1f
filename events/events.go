// Package events collects rows in memory and inserts them in batches, for logs, metrics
// and other data that arrives faster than it is worth committing.
//
// An event is safe only once [Buffer.Flush] or [Buffer.Close] has returned nil. A crash
// loses the batch being written and the one being collected: normally the last 20 ms or so,
// and never more than twice [Options.BatchRows] events.
package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/litepace/litepace"
)

// ErrClosed is returned by [Buffer.Add] after [Buffer.Close].
var ErrClosed = errors.New("events: the buffer is closed")

// Options configure [New]. The zero value is right for most uses.
type Options struct {
	// Interval is how long an event waits for others. The default is 20 ms.
	Interval time.Duration
	// BatchRows is the most events in one transaction. The default is 10,000, and the limit 10,000,000.
	BatchRows int
	// OnError hears at once of each batch that lost events. It must not use the Buffer.
	// The default logs to [slog.Default].
	OnError func(err *Error)
}

// Error reports events that were not written.
type Error struct {
	Table string
	Lost  int64 // if Err is [litepace.ErrCommitUnknown], they may have been written after all
	Err   error // the latest cause
}

func (e *Error) Error() string {
	return fmt.Sprintf("events: %d not written to %s: %v", e.Lost, e.Table, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Buffer inserts events of type T, in the order they were added. It is safe for concurrent use.
//
// One goroutine takes the collected events as a batch and writes them, while the next batch
// is collected. Callers wake it; it wakes them whenever it has taken or finished a batch.
type Buffer[T any] struct {
	db      *litepace.DB
	table   string
	options Options
	wake    chan struct{}
	stopped chan struct{}

	mu        sync.Mutex
	collected []T
	due       time.Time     // when they are to be written
	progress  chan struct{} // closed and replaced to wake callers
	closed    bool
	// Counts of events, since New.
	added, finished, lost, reported int64
	cause                           error
}

// New returns a buffer for an existing table. T is as for [litepace.InsertMany].
// Close the buffer before the DB. The context bounds only the check that T fits the table.
func New[T any](ctx context.Context, db *litepace.DB, table string, options Options) (*Buffer[T], error) {
	const maxBatchRows = 10_000_000
	if options.Interval < 0 || options.BatchRows < 0 || options.BatchRows > maxBatchRows {
		return nil, fmt.Errorf("events: Interval must not be negative, and BatchRows must be from 1 to %d", maxBatchRows)
	}
	if _, err := litepace.InsertMany[T](ctx, db, table, nil); err != nil {
		return nil, err
	}
	options.Interval = cmp.Or(options.Interval, 20*time.Millisecond)
	options.BatchRows = cmp.Or(options.BatchRows, 10_000)
	if options.OnError == nil {
		options.OnError = func(err *Error) {
			slog.Error("events: not written", "table", err.Table, "lost", err.Lost, "error", err.Err)
		}
	}
	b := &Buffer[T]{
		db: db, table: table, options: options,
		wake: make(chan struct{}, 1), stopped: make(chan struct{}), progress: make(chan struct{}),
	}
	go b.run()
	return b, nil
}

// Add accepts an event, which must not be changed afterwards. While a whole batch is waiting
// to be written, Add waits too, until ctx ends. After an error the event is not in the buffer.
func (b *Buffer[T]) Add(ctx context.Context, event T) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.closed && len(b.collected) == b.options.BatchRows {
		if err := b.await(ctx); err != nil {
			return err
		}
	}
	if b.closed {
		return ErrClosed
	}
	b.collected = append(b.collected, event)
	b.added++
	switch len(b.collected) {
	case b.options.BatchRows:
		b.writeIn(0)
	case 1:
		b.writeIn(b.options.Interval)
	}
	return nil
}

// Flush returns once every event added before it has been written or has failed. It returns
// an *[Error] for the failures that no Flush had reported when it was called.
func (b *Buffer[T]) Flush(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	added, reported := b.added, b.reported
	b.writeIn(0)
	for b.finished < added {
		if err := b.await(ctx); err != nil {
			return err
		}
	}
	if b.reported = b.lost; b.lost > reported {
		return &Error{Table: b.table, Lost: b.lost - reported, Err: b.cause}
	}
	return nil
}

// Close refuses further events, and flushes the others.
func (b *Buffer[T]) Close() error {
	b.mu.Lock()
	b.closed = true
	b.wakeCallers()
	b.mu.Unlock()
	err := b.Flush(context.Background())
	<-b.stopped
	return err
}

// The next three need b.mu.

func (b *Buffer[T]) writeIn(delay time.Duration) {
	b.due = time.Now().Add(delay)
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *Buffer[T]) await(ctx context.Context) error {
	progress := b.progress
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-progress:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Buffer[T]) wakeCallers() {
	close(b.progress)
	b.progress = make(chan struct{})
}
