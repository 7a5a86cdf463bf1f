package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Duration is a Go duration, or one in days and weeks.
type Duration struct{ time.Duration }

// UnmarshalText ignores spaces and letter case.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	plain := strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
	if d.Duration, err = time.ParseDuration(plain); err != nil {
		err = (*model.Duration)(&d.Duration).Set(plain)
	}
	if err != nil || d.Duration < 0 {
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
