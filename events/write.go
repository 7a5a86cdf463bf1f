package events

import (
	"context"
	"errors"
	"time"

	"github.com/litepace/litepace"
)

func (b *Buffer[T]) run() {
	defer close(b.stopped)
	for batch := b.take(nil); batch != nil; batch = b.take(batch[:0]) {
		failure := Error{Table: b.table}
		if b.insert(batch, &failure); failure.Lost > 0 {
			b.options.OnError(new(failure))
		}
		clear(batch)
		b.mu.Lock()
		b.finished += int64(len(batch))
		if failure.Lost > 0 {
			b.lost, b.cause = b.lost+failure.Lost, failure.Err
		}
		b.wakeCallers()
		b.mu.Unlock()
	}
}

// take waits until a batch is due and swaps it for spare. It returns nil when there will be no more.
func (b *Buffer[T]) take(spare []T) []T {
	for {
		b.mu.Lock()
		batch, wait, closed := b.collected, time.Until(b.due), b.closed
		due := len(batch) > 0 && wait <= 0
		if due {
			b.collected = spare
			b.wakeCallers()
		}
		b.mu.Unlock()
		switch {
		case due:
			return batch
		case len(batch) > 0:
			select {
			case <-b.wake:
			case <-time.After(wait):
			}
		case closed:
			return nil
		default:
			<-b.wake
		}
	}
}

// attempts bounds the retries of a batch. Each may wait for the busy timeout.
const attempts = 6

// insert halves a batch that has bad events, so that only those are lost.
func (b *Buffer[T]) insert(batch []T, failure *Error) {
	var err error
	for range attempts {
		_, err = litepace.InsertMany(context.Background(), b.db, b.table, batch)
		if !errors.Is(err, litepace.ErrBusy) && !errors.Is(err, litepace.ErrAborted) {
			break
		}
	}
	switch half := len(batch) / 2; {
	case err == nil:
	case half > 0 && blamesAnEvent(err):
		b.insert(batch[:half], failure)
		b.insert(batch[half:], failure)
	default:
		failure.Lost, failure.Err = failure.Lost+int64(len(batch)), err
	}
}

func blamesAnEvent(err error) bool {
	const tooBig, mismatch = 18, 20 // https://sqlite.org/rescode.html
	failure, ok := errors.AsType[*litepace.Error](err)
	return errors.Is(err, litepace.ErrConstraint) || ok && (failure.Code == tooBig || failure.Code == mismatch)
}
