// Package value is the form in which data crosses between Go and SQLite.
package value

import (
	"math"
	"strings"
	"sync/atomic"
	"unsafe"
)

// Kind is one of SQLite's storage classes, or a list argument.
type Kind uint8

// The kinds of a [Value].
const (
	Null Kind = iota
	Integer
	Real
	Text
	Blob
	List
)

func (k Kind) String() string {
	return [...]string{"NULL", "INTEGER", "REAL", "TEXT", "BLOB", "list"}[k]
}

// Value is one argument or one cell. Data is borrowed: from the caller for the
// length of a call, or from SQLite until the statement's next step.
type Value struct {
	Kind Kind
	Int  int64  // an Integer, the bits of a Real, or the index of a List in Args.Lists
	Data string // the bytes of a Text or Blob
}

// Int returns an Integer.
func Int(n int64) Value { return Value{Kind: Integer, Int: n} }

// Float returns a Real.
func Float(f float64) Value { return Value{Kind: Real, Int: int64(math.Float64bits(f))} }

// String returns a Text.
func String(s string) Value { return Value{Kind: Text, Data: s} }

// Borrow returns a Text or Blob that shares the memory of b.
func Borrow(kind Kind, b []byte) Value {
	return Value{Kind: kind, Data: unsafe.String(unsafe.SliceData(b), len(b))}
}

// Float returns the number in a Real.
func (v *Value) Float() float64 { return math.Float64frombits(uint64(v.Int)) }

// Bytes returns Data without copying it. It is never nil and must not be changed.
func (v *Value) Bytes() []byte {
	if v.Data == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(v.Data), len(v.Data))
}

// Any returns a copy of v as nil, int64, float64, string or []byte.
func (v *Value) Any() any {
	switch v.Kind {
	case Integer:
		return v.Int
	case Real:
		return v.Float()
	case Text:
		return strings.Clone(v.Data)
	case Blob:
		return []byte(v.Data)
	default:
		return nil
	}
}

// Column describes one column of a result.
type Column struct {
	Name     string
	Type     string // as CREATE TABLE has it; empty for an expression
	Declared string // the same in upper case
}

// NewColumn returns a column of a declared type.
func NewColumn(name, declared string) Column {
	return Column{name, declared, strings.ToUpper(declared)}
}

// HoldsTime reports whether the column was declared as a date or time.
func (c Column) HoldsTime() bool {
	name, _, _ := strings.Cut(c.Declared, "(")
	return name == "DATE" || name == "DATETIME" || name == "TIMESTAMP"
}

// Columns describes a result. It does not change once made, but for Plan.
type Columns struct {
	List []Column
	SQL  string
	// Extremes is set when the statement calls min or max, which lose a column's declared type.
	Extremes bool
	// Plan is where package scan keeps what it worked out for these columns.
	Plan atomic.Value
}

// Buffer keeps rows beyond the life of their statement.
type Buffer struct {
	cells []Value
	width int
	Rows  int // rows added so far
	Size  int // their size in bytes
}

// Add copies a row to the end of the buffer.
func (b *Buffer) Add(row []Value) {
	b.cells = AppendClone(b.cells, row)
	for i := range row {
		b.Size += int(unsafe.Sizeof(Value{})) + len(row[i].Data)
	}
	b.width = len(row)
	b.Rows++
}

// Next removes and returns the first row, or nil.
func (b *Buffer) Next() []Value {
	if len(b.cells) == 0 {
		b.cells = nil
		return nil
	}
	row := b.cells[:b.width]
	b.cells = b.cells[b.width:]
	return row
}

// AppendClone appends a copy of row that outlives the next step of its statement.
func AppendClone(cells, row []Value) []Value {
	cells = append(cells, row...)
	added := cells[len(cells)-len(row):]
	for i := range added {
		added[i].Data = strings.Clone(added[i].Data)
	}
	return cells
}
