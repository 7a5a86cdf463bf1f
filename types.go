package litepace

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/litepace/litepace/internal/value"
)

// List is the argument for the one parameter of IN (?). It may be empty or very long,
// and one cached statement serves every length.
func List[T any](values []T) any {
	list := value.ListArg{Values: make([]value.Value, len(values))}
	for i := range values {
		var err error
		if list.Values[i], err = value.Of(values[i]); err != nil {
			return value.ListArg{Err: fmt.Errorf("element %d of the List: %w", i, err)}
		}
	}
	return list
}

// UnixMilli is a time that is stored as an integer: milliseconds since 1970.
// A [time.Time] is stored as text.
type UnixMilli time.Time

// Time returns m as a [time.Time].
func (m UnixMilli) Time() time.Time { return time.Time(m) }

// String implements [fmt.Stringer].
func (m UnixMilli) String() string { return m.Time().String() }

// Value implements [driver.Valuer]. It drops any part of a millisecond.
func (m UnixMilli) Value() (driver.Value, error) { return m.Time().UnixMilli(), nil }

// Scan implements [database/sql.Scanner]. The result is in UTC.
func (m *UnixMilli) Scan(src any) error {
	millis, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a UnixMilli needs an INTEGER, not %T", src)
	}
	*m = UnixMilli(time.UnixMilli(millis).UTC())
	return nil
}

// MarshalText implements [encoding.TextMarshaler], as [time.Time] does.
func (m UnixMilli) MarshalText() ([]byte, error) { return m.Time().MarshalText() }

// UnmarshalText implements [encoding.TextUnmarshaler], as [time.Time] does.
func (m *UnixMilli) UnmarshalText(text []byte) error { return (*time.Time)(m).UnmarshalText(text) }

// JSON is a value that is stored as JSON text, for SQLite's JSON functions to work on.
// Use a pointer to it for a column that can be NULL.
type JSON[T any] struct{ V T }

// Value implements [driver.Valuer].
func (j JSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.V)
	return string(text), err
}

// Scan implements [database/sql.Scanner].
func (j *JSON[T]) Scan(src any) error {
	*j = JSON[T]{}
	switch src := src.(type) {
	case string:
		return json.Unmarshal([]byte(src), &j.V)
	case []byte:
		return json.Unmarshal(src, &j.V)
	case int64, float64: // a column declared JSON has numeric affinity
		return json.Unmarshal(fmt.Append(nil, src), &j.V)
	default:
		return fmt.Errorf("a JSON needs text, not %T; use a pointer for NULL", src)
	}
}

// MarshalJSON encodes V alone.
func (j JSON[T]) MarshalJSON() ([]byte, error) { return json.Marshal(j.V) }

// UnmarshalJSON decodes V alone.
func (j *JSON[T]) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &j.V) }
