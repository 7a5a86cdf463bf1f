// Package rowtypes has the Go types that every target scans into, so that all of
// them do the same work: a struct for each built-in table, and []any for the rest.
package rowtypes

import (
	"slices"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Column selects what a row's digest covers: a column by position, or a constant below.
type Column int

// Selections other than a single column.
const (
	AllColumns Column = -1
	NoColumn   Column = -2
)

func (c Column) of(digests ...uint64) (row uint64) {
	if c >= 0 {
		return digests[c]
	}
	if c == AllColumns {
		for _, digest := range digests {
			row = sqlvalue.Chain(row, digest)
		}
	}
	return row
}

// DigestAny digests a row of unknown shape, as a struct with its values would.
func DigestAny(values []any, column Column) (row uint64) {
	if column >= 0 {
		return sqlvalue.DigestAny(values[column])
	}
	if column == AllColumns {
		for _, v := range values {
			row = sqlvalue.Chain(row, sqlvalue.DigestAny(v))
		}
	}
	return row
}

// Row is a pointer to the row struct T.
type Row[T any] interface {
	*T
	// Fields returns a pointer to each field, in column order.
	Fields() []any
	// Set fills the fields from values in column order.
	Set(values []sqlvalue.Value)
	// Digest digests the selected columns.
	Digest(column Column) uint64
}

// Sum adds up the digests of list, so that the order of rows does not matter.
func Sum[T any, P Row[T]](list []T, column Column) (sum uint64) {
	for i := range list {
		sum += P(&list[i]).Digest(column)
	}
	return sum
}

// SumAny is [Sum] for rows of unknown shape.
func SumAny(list [][]any, column Column) (sum uint64) {
	for _, row := range list {
		sum += DigestAny(row, column)
	}
	return sum
}

// Shape describes a row struct to code that is not generic.
type Shape struct {
	Columns []string

	newCollector func() Collector
}

func shapeOf[T any, P Row[T]](columns ...string) Shape {
	return Shape{Columns: columns, newCollector: func() Collector { return new(structCollector[T, P]) }}
}

// A Collector builds a result the way a hand-written scan loop does.
type Collector interface {
	// Fields returns the pointers to scan each row into. They never change.
	Fields() []any
	// Digest digests the row scanned last.
	Digest(column Column) uint64
	// Keep appends the row scanned last to the result.
	Keep()
	// Take sums the result up and lets go of it.
	Take(column Column) (count int64, sum uint64)
}

// A StructCollector also lets a mapper such as GORM fill its structs in.
type StructCollector interface {
	Collector
	// Row points to the struct that Digest digests, after emptying it.
	Row() any
	// List points to the slice that Take sums up.
	List() any
	// Fill points to a slice of structs that hold the values, so many to each.
	Fill(values []sqlvalue.Value, columns int) any
}

// NewCollector returns a collector for the named shape or, if the name is
// empty, for rows of that many columns of any type.
func NewCollector(shape string, columns int) Collector {
	if shape == "" {
		return &anyCollector{row: make([]any, columns)}
	}
	return Shapes[shape].newCollector()
}

type structCollector[T any, P Row[T]] struct {
	row  T
	list []T
}

func (c *structCollector[T, P]) Fields() []any               { return P(&c.row).Fields() }
func (c *structCollector[T, P]) Digest(column Column) uint64 { return P(&c.row).Digest(column) }
func (c *structCollector[T, P]) Keep()                       { c.list = append(c.list, c.row) }

func (c *structCollector[T, P]) List() any { return &c.list }

func (c *structCollector[T, P]) Row() any {
	c.row = *new(T)
	return &c.row
}

func (c *structCollector[T, P]) Fill(values []sqlvalue.Value, columns int) any {
	if c.list == nil {
		c.list = make([]T, len(values)/columns)
	}
	for i := range c.list {
		P(&c.list[i]).Set(values[i*columns:])
	}
	return &c.list
}

func (c *structCollector[T, P]) Take(column Column) (int64, uint64) {
	list := c.list
	c.list = nil
	return int64(len(list)), Sum[T, P](list, column)
}

type anyCollector struct {
	row  []any
	list [][]any
}

func (c *anyCollector) Fields() []any {
	fields := make([]any, len(c.row))
	for i := range c.row {
		fields[i] = &c.row[i]
	}
	return fields
}

func (c *anyCollector) Digest(column Column) uint64 { return DigestAny(c.row, column) }
func (c *anyCollector) Keep()                       { c.list = append(c.list, slices.Clone(c.row)) }

func (c *anyCollector) Take(column Column) (int64, uint64) {
	list := c.list
	c.list = nil
	if len(list) > 1 {
		copy(c.row, list[0]) // for First
	}
	return int64(len(list)), SumAny(list, column)
}

// First returns the first row of the latest result, from a collector without a shape.
func First(c Collector) []any { return c.(*anyCollector).row }
