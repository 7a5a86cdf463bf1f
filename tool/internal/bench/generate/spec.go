package generate

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	maxLength = 16 << 20
	maxZipf   = 10
)

// Spec describes one argument, as a workload file spells it. docs/workloads.md explains the keys.
type Spec struct {
	Int       []int64   `toml:"int,omitempty"`
	Real      []float64 `toml:"real,omitempty"`
	Sequence  *Start    `toml:"sequence,omitempty"`
	CountFrom *Start    `toml:"count_from,omitempty"`
	From      string    `toml:"from,omitempty"`
	Choice    []any     `toml:"choice,omitempty"`
	Value     any       `toml:"value,omitempty"`
	Null      bool      `toml:"null,omitempty"`
	Text      Length    `toml:"text,omitempty"`
	Blob      Length    `toml:"blob,omitempty"`
	UUID      string    `toml:"uuid,omitempty"`
	Now       string    `toml:"now,omitempty"`
	Time      []Instant `toml:"time,omitempty"`

	// These three are replaced, once the data is known, and never reach [New].
	After string `toml:"after,omitempty"`
	Guess bool   `toml:"guess,omitempty"`
	Use   string `toml:"use,omitempty"`

	// The rest modify one of the above.
	Zipf    float64 `toml:"zipf,omitempty"`
	Same    bool    `toml:"same,omitempty"`
	SameRow bool    `toml:"same_row,omitempty"`
	Format  string  `toml:"format,omitempty"`
	As      string  `toml:"as,omitempty"`

	// Anchor is the column that chooses the row for SameRow. The anchor names itself.
	Anchor string `toml:"-"`
	// Slot is where the anchor leaves its choice: from 1 to [Slots], or 0 if nothing follows it.
	Slot int `toml:"-"`
}

// Start is the first number of a sequence. It is a struct because gob sends a pointer to 0 as nil.
type Start struct{ First int64 }

// UnmarshalText reads an integer.
func (s *Start) UnmarshalText(text []byte) (err error) {
	if s.First, err = strconv.ParseInt(string(text), 0, 64); err != nil {
		return fmt.Errorf("%q is not a whole number to start from", text)
	}
	return nil
}

// Length is the shortest and the longest length of a value.
type Length []int64

// UnmarshalText reads a single number as both.
func (l *Length) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 0, 64)
	if err != nil {
		return fmt.Errorf("%q is not a length; write a number or [shortest, longest], or use value for a constant", text)
	}
	*l = Length{n, n}
	return nil
}

// Validate reports what is wrong with s.
func (s Spec) Validate() error {
	kinds := []bool{
		s.Int != nil, s.Real != nil, s.Sequence != nil, s.CountFrom != nil, s.From != "", s.Choice != nil, s.Value != nil, s.Null,
		s.Text != nil, s.Blob != nil, s.UUID != "", s.Now != "", s.Time != nil, s.After != "", s.Guess, s.Use != "",
	}
	if first := slices.Index(kinds, true); first < 0 || slices.Contains(kinds[first+1:], true) {
		return errors.New("give exactly one of int, real, sequence, count_from, after, from, choice, value, null, text, blob, uuid, now, time, guess and use")
	}
	if err := s.validateKind(); err != nil {
		return err
	}
	return s.validateModifiers()
}

func (s Spec) validateKind() error {
	table, column := s.Column()
	length := slices.Concat(s.Text, s.Blob)
	switch {
	case s.Int != nil && (len(s.Int) != 2 || s.Int[0] > s.Int[1]):
		return fmt.Errorf("int is %v; write it as [lowest, highest]", s.Int)
	case s.Real != nil && (len(s.Real) != 2 || !(s.Real[0] <= s.Real[1]) || !(s.Real[1]-s.Real[0] <= math.MaxFloat64)):
		return fmt.Errorf("real is %v; write it as [lowest, highest]", s.Real)
	case s.From+s.After != "" && (table == "" || column == "" || strings.Contains(s.From+s.After, "\x00")):
		return fmt.Errorf(`the column is %q; write it as "table.column"`, s.From+s.After)
	case s.Choice != nil && (len(s.Choice) == 0 || !allConstant(s.Choice...)), s.Value != nil && !allConstant(s.Value):
		return errors.New("choice and value take numbers, booleans and text; put a date in quotes")
	case (s.Text != nil || s.Blob != nil) && (len(length) != 2 || length[0] < 0 || length[0] > length[1] || length[1] > maxLength):
		return fmt.Errorf("the length is %v; write a number or [shortest, longest], up to %d", length, maxLength)
	case s.UUID != "" && !strings.EqualFold(s.UUID, "v4") && !strings.EqualFold(s.UUID, "v7"):
		return fmt.Errorf(`uuid is %q; write "v4" or "v7"`, s.UUID)
	case s.Now != "":
		return checkTimeFormat("now", s.Now)
	case s.Time != nil && (len(s.Time) != 2 || s.Time[0].UnixMilli > s.Time[1].UnixMilli):
		return errors.New(`write time as [first, last], as in ["2024-01-01", "2024-12-31 23:59:59"]`)
	}
	return nil
}

func (s Spec) validateModifiers() error {
	switch {
	case s.Zipf != 0 && (s.Int == nil && s.From == "" && s.Choice == nil || s.Same || s.SameRow):
		return errors.New("zipf goes with int, from or choice, and not with same or same_row")
	case !(s.Zipf >= 0 && s.Zipf <= maxZipf):
		return fmt.Errorf("zipf is the exponent, above 0 and up to %d; 0.99 is usual", maxZipf)
	case (s.Same || s.SameRow) && s.From == "", s.Same && s.SameRow:
		return errors.New("same and same_row only go with from, and not together")
	case s.Format == "":
		return nil
	case s.Time != nil:
		return checkTimeFormat("format", s.Format)
	case s.UUID == "":
		return errors.New("format only goes with time and uuid")
	case !strings.EqualFold(s.Format, "text") && !strings.EqualFold(s.Format, "blob"):
		return fmt.Errorf(`format is %q; a UUID is "blob" or "text"`, s.Format)
	}
	return nil
}

// Column splits From or After at its last dot.
func (s Spec) Column() (table, column string) {
	name := s.From + s.After
	dot := strings.LastIndexByte(name, '.')
	return name[:max(dot, 0)], name[dot+1:]
}

// SampleKey names the sample that From draws on.
func (s Spec) SampleKey() string {
	if s.Anchor != "" {
		return s.From + "\x00" + s.Anchor
	}
	return s.From
}

// Bytes is the most memory that a generated value takes beside its value.Value.
func (s Spec) Bytes() int64 { return slices.Max(slices.Concat(s.Text, s.Blob, Length{0})) }
