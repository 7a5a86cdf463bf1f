package value

import (
	"fmt"
	"strings"
	"time"
)

// TimeLayout is how times are stored. One zone and a fixed width make text order equal time order.
const TimeLayout = "2006-01-02 15:04:05.000000000Z"

// OfTime converts t to text in [TimeLayout].
func OfTime(t time.Time) (Value, error) {
	t = t.UTC()
	if year := t.Year(); year < 0 || year > 9999 {
		return Value{}, fmt.Errorf("the year %d is outside SQLite's range of 0 to 9999", year)
	}
	return String(t.Format(TimeLayout)), nil
}

// A fraction may follow the seconds without a layout saying so.
var timeLayouts = []string{
	"2006-01-02 15:04:05Z07:00", // Litepace, mattn, RFC 3339
	"2006-01-02 15:04:05",       // CURRENT_TIMESTAMP
	"2006-01-02",
	"2006-01-02 15:04:05 -0700", // modernc, once its zone name is cut
	"2006-01-02 15:04:05 Z07:00",
	"2006-01-02 15:04:05Z0700",
	"2006-01-02 15:04:05Z07",
	"2006-01-02 15:04Z07:00",
	"2006-01-02 15:04",
}

// ParseTime reads the time text that SQLite and the common Go drivers write.
// Text without a zone is UTC, as it is to SQLite. The result is in UTC.
func ParseTime(text string) (time.Time, bool) {
	const date = len(time.DateOnly)
	if len(text) < date || text[4] != '-' {
		return time.Time{}, false
	}
	if len(text) > date && text[date] == 'T' {
		text = text[:date] + " " + text[date+1:]
	}
	if strings.Count(text, " ") > 2 {
		// time.Time.String follows the offset with a zone name and a monotonic reading.
		fields := strings.SplitN(text, " ", 4)
		if !strings.HasPrefix(fields[2], "+") && !strings.HasPrefix(fields[2], "-") {
			return time.Time{}, false
		}
		text = strings.Join(fields[:3], " ")
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
