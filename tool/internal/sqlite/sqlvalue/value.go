// Package sqlvalue holds SQL values without boxing them, and digests them so that
// answers can be compared between drivers and between processes.
package sqlvalue

import (
	"math"

	"github.com/cespare/xxhash/v2"
)

// Type is one of SQLite's storage classes.
type Type uint8

// The storage classes.
const (
	Null Type = iota
	Integer
	Real
	Text
	Blob
)

// Value is one SQL value. Only the field that Type names is meaningful.
type Value struct {
	Type    Type
	Integer int64
	Real    float64
	Text    string
	Blob    []byte
}

// Any returns v as an argument for an API that takes ...any.
func (v *Value) Any() any {
	switch v.Type {
	case Integer:
		return v.Integer
	case Real:
		return v.Real
	case Text:
		return v.Text
	case Blob:
		return v.Blob
	default:
		return nil
	}
}

// Of converts what a driver or a workload file gives. Other types become NULL.
func Of(v any) Value {
	switch v := v.(type) {
	case int64:
		return Value{Type: Integer, Integer: v}
	case int32:
		return Of(int64(v))
	case int16:
		return Of(int64(v))
	case bool:
		if v {
			return Of(int64(1))
		}
		return Of(int64(0))
	case float64:
		return Value{Type: Real, Real: v}
	case string:
		return Value{Type: Text, Text: v}
	case []byte:
		return Value{Type: Blob, Blob: v}
	default:
		return Value{}
	}
}

// Box fills dst from the first len(dst) values and returns it. Targets call it,
// not the engine, so that only APIs which take ...any pay for the boxing.
func Box(dst []any, values []Value) []any {
	for i := range dst {
		dst[i] = values[i].Any()
	}
	return dst
}

// Digest returns the same digest as DigestAny(v.Any()).
func (v *Value) Digest() uint64 {
	switch v.Type {
	case Integer:
		return DigestInteger(v.Integer)
	case Real:
		return digestReal(v.Real)
	case Text:
		return DigestText(v.Text)
	case Blob:
		return DigestBlob(v.Blob)
	default:
		return 0
	}
}

// DigestAny digests a value that a driver returned.
func DigestAny(v any) uint64 {
	switch v := v.(type) {
	case int64:
		return DigestInteger(v)
	case int32: // as pgx returns PostgreSQL's smaller integers
		return DigestInteger(int64(v))
	case int16:
		return DigestInteger(int64(v))
	case float64:
		return digestReal(v)
	case string:
		return DigestText(v)
	case []byte:
		return DigestBlob(v)
	default:
		return 0
	}
}

// DigestInteger digests n. It is not linear, so errors in a sum do not cancel.
func DigestInteger(n int64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	h := (uint64(n) + golden) * golden
	return (h ^ h>>32) * golden
}

// DigestText digests s.
func DigestText(s string) uint64 { return xxhash.Sum64String(s) }

// DigestBlob digests b.
func DigestBlob(b []byte) uint64 { return xxhash.Sum64(b) }

// digestReal gives 2.0 the digest of 2, since SQL holds them equal.
func digestReal(f float64) uint64 {
	if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		return DigestInteger(int64(f))
	}
	return DigestInteger(int64(math.Float64bits(f)))
}

// Chain extends the digest of a row's earlier columns with that of the next.
func Chain(row, column uint64) uint64 { return DigestInteger(int64(row)) + column }
