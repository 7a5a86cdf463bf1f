package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

var (
	// unitWord takes the space around a word with it, but none between digits: "1 30s" is not 130 s.
	unitWord = regexp.MustCompile(`\s*\pL+(?:,?\s+and\b|,)?\s*`)
	units    = map[string]string{
		"microsecond": "us", "usec": "us", "millisecond": "ms", "milli": "ms", "msec": "ms",
		"second": "s", "sec": "s", "minute": "m", "min": "m", "hour": "h", "hr": "h",
	}
)

// ParseDuration reads a duration such as "5s", "7d", "1.5 min" or "1 minute 30 seconds", in any letter case.
func ParseDuration(text string) (_ time.Duration, ok bool) {
	spelled := unitWord.ReplaceAllStringFunc(strings.ToLower(strings.TrimSpace(text)), func(match string) string {
		word := strings.TrimSuffix(strings.Fields(match)[0], ",")
		return cmp.Or(units[strings.TrimSuffix(word, "s")], word)
	})
	if d, err := time.ParseDuration(spelled); err == nil {
		return d, true
	}
	d, err := model.ParseDuration(spelled) // knows days, weeks and years
	return time.Duration(d), err == nil
}

// Duration is a flag's length of time, which is never negative.
type Duration struct{ time.Duration }

// UnmarshalText reads what [ParseDuration] does.
func (d *Duration) UnmarshalText(text []byte) error {
	var ok bool
	if d.Duration, ok = ParseDuration(string(text)); !ok || d.Duration < 0 {
		return fmt.Errorf(`%q is not a duration; write a number and a unit, such as 500ms, 10s, 1h30m or 7d`, text)
	}
	return nil
}

// AtLeast checks the value of a flag.
func (d Duration) AtLeast(flag string, least time.Duration) error {
	if d.Duration < least {
		return fmt.Errorf("%s must be at least %v, not %v", flag, least, d.Duration)
	}
	return nil
}

// Time is a date and time with its zone, or a duration and the word "ago".
type Time struct{ time.Time }

// UnmarshalText refuses a time without a zone: the wrong guess would restore the wrong data.
func (t *Time) UnmarshalText(text []byte) error {
	plain := strings.ToUpper(strings.TrimSpace(string(text)))
	if length, ok := strings.CutSuffix(plain, "AGO"); ok {
		var d Duration
		err := d.UnmarshalText([]byte(strings.ToLower(strings.TrimSpace(length))))
		t.Time = time.Now().Add(-d.Duration)
		return err
	}
	plain = strings.NewReplacer(" +0000 UTC", "Z", "UTC", "Z", "GMT", "Z").Replace(plain)
	plain = strings.ReplaceAll(strings.Replace(plain, " ", "T", 1-min(strings.Count(plain, "T"), 1)), " ", "")
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
			if parsed, err := time.Parse(time.DateOnly+clock+zone, plain); err == nil && clock != "" && !parsed.IsZero() {
				t.Time = parsed
				return nil
			}
		}
		if local, err := time.ParseInLocation(time.DateOnly+clock, plain, time.Local); err == nil {
			return fmt.Errorf("%q has no time zone; write %sZ for UTC, or the offset, as in %s",
				text, local.Format("2006-01-02T15:04:05.999"), local.Format("2006-01-02T15:04:05.999-07:00"))
		}
	}
	return fmt.Errorf(`%q is not a time; write one such as 2026-01-31T14:05:00Z or "10m ago"`, text)
}
