package workload

import (
	"fmt"
	"regexp"
	"strings"
	"time"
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

var (
	// unitWord takes the space around a word with it, but none between digits: "1 30s" is not 130 s.
	unitWord = regexp.MustCompile(`\s*\pL+(?:,?\s+and\b|,)?\s*`)
	units    = map[string]string{
		"microsecond": "us", "usec": "us", "millisecond": "ms", "milli": "ms", "msec": "ms",
		"second": "s", "sec": "s", "minute": "m", "min": "m", "hour": "h", "hr": "h",
	}
)

func parseDuration(text []byte, shortest, longest time.Duration) (time.Duration, error) {
	spelled := unitWord.ReplaceAllStringFunc(strings.ToLower(strings.TrimSpace(string(text))), func(match string) string {
		word := strings.TrimSuffix(strings.Fields(match)[0], ",")
		if unit, ok := units[strings.TrimSuffix(word, "s")]; ok {
			return unit
		}
		return word
	})
	parsed, err := time.ParseDuration(spelled)
	if err != nil {
		return 0, fmt.Errorf(`%q is not a duration; write a number and a unit in quotes, such as "500ms", "5s" or "1.5 minutes"`, text)
	}
	if parsed < shortest || parsed > longest {
		return 0, fmt.Errorf("a duration must be from %v to %v, not %v", shortest, longest, parsed)
	}
	return parsed, nil
}
