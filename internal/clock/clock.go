// Package clock reads the monotonic clock alone, at half the cost of [time.Now].
package clock

import "time"

// A testing/synctest bubble has a clock of its own, which starts in the year 2000.
const headStart = 100 * 365 * 24 * time.Hour

var start = time.Now()

// Now returns the time since some moment in the past. It is always positive.
func Now() time.Duration { return time.Since(start) + headStart }
