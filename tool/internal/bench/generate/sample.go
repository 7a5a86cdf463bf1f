package generate

import (
	"math"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Sample holds values taken from a column. Its memory has no pointers in it, so
// the garbage collector of the process under test never scans it.
type Sample struct {
	Entries []Entry
	Texts   string
	Blobs   []byte
}

// Entry is one value of a Sample.
type Entry struct {
	Bits   uint64 // a number's bits, or an offset into Texts or Blobs
	Length uint32
	Type   sqlvalue.Type
}

// NewSample packs values.
func NewSample(values []sqlvalue.Value) *Sample {
	s := &Sample{Entries: make([]Entry, len(values))}
	var texts strings.Builder
	for i, v := range values {
		entry := Entry{Type: v.Type}
		switch v.Type {
		case sqlvalue.Integer:
			entry.Bits = uint64(v.Integer)
		case sqlvalue.Real:
			entry.Bits = math.Float64bits(v.Real)
		case sqlvalue.Text:
			entry.Bits, entry.Length = uint64(texts.Len()), uint32(len(v.Text))
			texts.WriteString(v.Text)
		case sqlvalue.Blob:
			entry.Bits, entry.Length = uint64(len(s.Blobs)), uint32(len(v.Blob))
			s.Blobs = append(s.Blobs, v.Blob...)
		}
		s.Entries[i] = entry
	}
	s.Texts = texts.String()
	return s
}

func (s *Sample) load(dst *sqlvalue.Value, i int) {
	entry := s.Entries[i]
	dst.Type = entry.Type
	switch entry.Type {
	case sqlvalue.Integer:
		dst.Integer = int64(entry.Bits)
	case sqlvalue.Real:
		dst.Real = math.Float64frombits(entry.Bits)
	case sqlvalue.Text:
		dst.Text = s.Texts[entry.Bits:][:entry.Length]
	case sqlvalue.Blob:
		if dst.Blob = s.Blobs[entry.Bits:][:entry.Length]; dst.Blob == nil {
			dst.Blob = []byte{} // drivers bind nil as NULL
		}
	}
}

// Slots is how many rows a client can keep for [Spec.SameRow].
const Slots = 15

func sampled(s *Sample, spec Spec) Generator {
	size, slot := len(s.Entries), spec.Slot
	switch {
	case spec.Same:
		return func(dst *sqlvalue.Value, src *Source) {
			src.rows[slot] = 0
			s.load(dst, 0)
		}
	case spec.SameRow:
		// The sample is shorter than its anchor's only if it was cut for its bytes.
		return func(dst *sqlvalue.Value, src *Source) { s.load(dst, src.rows[slot]%size) }
	case spec.Zipf != 0:
		ranks := newZipf(uint64(size-1), spec.Zipf)
		return func(dst *sqlvalue.Value, src *Source) {
			src.rows[slot] = int(ranks.next(src))
			s.load(dst, src.rows[slot])
		}
	}
	return func(dst *sqlvalue.Value, src *Source) {
		src.rows[slot] = src.IntN(size)
		s.load(dst, src.rows[slot])
	}
}

func allConstant(list ...any) bool {
	return !slices.ContainsFunc(list, func(v any) bool {
		number, isReal := v.(float64)
		return sqlvalue.Of(v).Type == sqlvalue.Null || isReal && math.IsNaN(number)
	})
}

func constants(list ...any) *Sample {
	values := make([]sqlvalue.Value, len(list))
	for i, v := range list {
		values[i] = sqlvalue.Of(v)
	}
	return NewSample(values)
}
