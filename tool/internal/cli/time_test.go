package cli

import (
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0": 0, "20µs": 20 * time.Microsecond, "500 MS": 500 * time.Millisecond, "1h 30m": 90 * time.Minute,
		"1.5 minutes": 90 * time.Second, "1.5 min": 90 * time.Second, "1 minute, 30 seconds": 90 * time.Second,
		"7d": 7 * day, " 1 D 12 h ": day + day/2, "2w": 14 * day, "1y": 365 * day,
	} {
		var d Duration
		if err := d.UnmarshalText([]byte(text)); err != nil || d.Duration != want {
			t.Errorf("%q: got %v, %v; want %v", text, d, err, want)
		}
	}
	for _, text := range []string{"", "10", "s", "-1s", "1 30s", "soon"} {
		if d := new(Duration); d.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was read as %v", text, d)
		}
	}
}

func TestTime(t *testing.T) {
	var at Time
	want := time.Date(2026, 1, 31, 14, 5, 0, 0, time.UTC)
	for _, text := range []string{"2026-01-31T14:05:00Z", "2026-01-31 14:05 utc", "2026-01-31 15:05:00 +01:00"} {
		if err := at.UnmarshalText([]byte(text)); err != nil || !at.Equal(want) {
			t.Errorf("%q: got %v, %v", text, at, err)
		}
	}
	if at.UnmarshalText([]byte("2026-01-31 14:05")) == nil {
		t.Error("a time without a zone was accepted")
	}
	before := time.Now()
	if err := at.UnmarshalText([]byte("10m ago")); err != nil || before.Sub(at.Time) > 10*time.Minute || time.Since(at.Time) < 10*time.Minute {
		t.Errorf("10m ago: got %v, %v", at, err)
	}
}
