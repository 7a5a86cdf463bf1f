package loadgen

import (
	"context"
	"runtime"
	"time"
)

// schedule sends the time at which each call of a fixed rate is due, to whichever
// client is free. When none is, the calls are still due when they were, so the
// wait for a client counts as latency: a slow target cannot slow its own load.
func schedule(ctx context.Context, arrivals chan<- time.Duration, rate float64, start time.Time, duration time.Duration) {
	defer close(arrivals)
	for n := 0.0; time.Since(start) < duration; n++ {
		due := time.Duration(min(n/rate, duration.Seconds()+1) * float64(time.Second))
		sleepUntil(ctx, start, min(due, duration))
		if due >= duration || ctx.Err() != nil {
			return
		}
		arrivals <- due
	}
}

// sleepUntil avoids Go's timers for the last stretch, since in an idle process
// they fire up to a millisecond late, which is far longer than most calls take.
func sleepUntil(ctx context.Context, start time.Time, due time.Duration) {
	const lastStretch = 2 * time.Millisecond
	if wait := due - time.Since(start); wait > lastStretch {
		select {
		case <-time.After(wait - lastStretch):
		case <-ctx.Done():
			return
		}
	}
	if time.Since(start) < due {
		runtime.Gosched() // or the client just woken would wait for this thread to wake
	}
	for wait := due - time.Since(start); wait > 0; wait = due - time.Since(start) {
		nap(wait)
	}
}
