package generate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	library "github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Instant is a bound of a range of times.
type Instant struct{ UnixMilli int64 }

// UnmarshalText reads a date, with or without a time and a zone.
func (i *Instant) UnmarshalText(text []byte) error {
	parsed, ok := library.ParseTime(string(text))
	if !ok {
		return fmt.Errorf(`%q is not a time; write it as "2024-12-31" or "2024-12-31 23:59:59"`, text)
	}
	i.UnixMilli = parsed.UnixMilli()
	return nil
}

type timeFormat func(dst *sqlvalue.Value, unixMilli int64)

var timeFormats = map[string]timeFormat{
	"unix": func(dst *sqlvalue.Value, ms int64) {
		dst.Type, dst.Integer = sqlvalue.Integer, time.UnixMilli(ms).Unix()
	},
	"unix_ms":  func(dst *sqlvalue.Value, ms int64) { dst.Type, dst.Integer = sqlvalue.Integer, ms },
	"text":     timeText(library.TimeLayout),
	"datetime": timeText(time.DateTime),
	"date":     timeText(time.DateOnly),
	"rfc3339":  timeText(time.RFC3339),
}

func timeText(layout string) timeFormat {
	return func(dst *sqlvalue.Value, ms int64) {
		setText(dst, time.UnixMilli(ms).UTC().AppendFormat(dst.Blob[:0], layout))
	}
}

func checkTimeFormat(key, name string) error {
	if timeFormats[strings.ToLower(name)] == nil {
		return fmt.Errorf("%s is %q; choose from %s", key, name, strings.Join(slices.Sorted(maps.Keys(timeFormats)), ", "))
	}
	return nil
}

func now(format timeFormat) Generator {
	return func(dst *sqlvalue.Value, src *Source) { format(dst, src.UnixMilli) }
}

func times(first, last Instant, format timeFormat) Generator {
	return func(dst *sqlvalue.Value, src *Source) { format(dst, src.between(first.UnixMilli, last.UnixMilli)) }
}
