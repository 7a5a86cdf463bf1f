package workload

import (
	"fmt"
	"time"

	"github.com/litepace/litepace/tool/internal/cli"
)

// Duration is the length of a round, a warm-up or a budget. It is a struct so that TOML
// cannot decode a bare number into it as nanoseconds.
type Duration struct{ time.Duration }

// UnmarshalText reads a duration such as "5s", "1.5 min" or "1 minute 30 seconds".
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = parseDuration(text, MinDuration, MaxDuration)
	return err
}

// Latency is time that one call takes, or that is added to it. Unlike a round, it may be very short.
type Latency struct{ time.Duration }

const maxLatency = 10 * time.Second

// UnmarshalText reads what [Duration.UnmarshalText] does.
func (l *Latency) UnmarshalText(text []byte) (err error) {
	l.Duration, err = parseDuration(text, 0, maxLatency)
	return err
}

func parseDuration(text []byte, shortest, longest time.Duration) (time.Duration, error) {
	parsed, ok := cli.ParseDuration(string(text))
	if !ok {
		return 0, fmt.Errorf(`%q is not a duration; write a number and a unit in quotes, such as "500ms", "5s" or "1.5 minutes"`, text)
	}
	if parsed < shortest || parsed > longest {
		return 0, fmt.Errorf("a duration must be from %v to %v, not %v", shortest, longest, parsed)
	}
	return parsed, nil
}
