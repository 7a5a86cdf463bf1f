package lease

import (
	"context"
	"time"

	"golang.org/x/sys/unix"
)

// Instant is a time on a monotonic clock that all processes of a machine share,
// and that goes on while the machine is suspended. Go's own does neither.
type Instant time.Duration

// Now reads that clock.
func Now() Instant { return readClock() }

// readClock is a variable so that tests can put it inside their bubble.
var readClock = func() Instant {
	var now unix.Timespec
	if err := unix.ClockGettime(suspendAwareClock, &now); err != nil {
		panic(err) // only an unknown clock fails
	}
	return Instant(now.Nano())
}

// Nap is how long to sleep before looking at the clock again. Timers stand still during a suspend.
func (i Instant) Nap() time.Duration { return min(time.Duration(i-Now()), 250*time.Millisecond) }

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}
