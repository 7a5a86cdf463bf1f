package generate

import (
	"math"
	"strings"

	"github.com/litepace/litepace/tool/internal/value"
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
	Type   value.Type
}

// NewSample packs values.
func NewSample(values []value.Value) *Sample {
	s := &Sample{Entries: make([]Entry, len(values))}
	var texts strings.Builder
	for i, v := range values {
		entry := Entry{Type: v.Type}
		switch v.Type {
		case value.Integer:
			entry.Bits = uint64(v.Integer)
		case value.Real:
			entry.Bits = math.Float64bits(v.Real)
		case value.Text:
			entry.Bits, entry.Length = uint64(texts.Len()), uint32(len(v.Text))
			texts.WriteString(v.Text)
		case value.Blob:
			entry.Bits, entry.Length = uint64(len(s.Blobs)), uint32(len(v.Blob))
			s.Blobs = append(s.Blobs, v.Blob...)
		}
		s.Entries[i] = entry
	}
	s.Texts = texts.String()
	return s
}

func (s *Sample) load(dst *value.Value, i int) {
	entry := s.Entries[i]
	dst.Type = entry.Type
	switch entry.Type {
	case value.Integer:
		dst.Integer = int64(entry.Bits)
	case value.Real:
		dst.Real = math.Float64frombits(entry.Bits)
	case value.Text:
		dst.Text = s.Texts[entry.Bits:][:entry.Length]
	case value.Blob:
		dst.Blob = s.Blobs[entry.Bits:][:entry.Length]
	}
}

func sampled(s *Sample, same bool) Generator {
	if same {
		return func(dst *value.Value, _ *Source) { s.load(dst, 0) }
	}
	return func(dst *value.Value, src *Source) { s.load(dst, src.IntN(len(s.Entries))) }
}
