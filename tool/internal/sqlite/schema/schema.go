// Package schema describes the ordinary tables of a database as plain values.
package schema

import (
	"regexp"
	"slices"
	"strings"
)

// Schema lists the tables that hold an application's rows. It leaves out views,
// virtual tables and the tables behind them, and those of SQLite and Litestream.
type Schema struct {
	Tables  []*Table
	Objects []Object // all of sqlite_schema, in order of creation
}

// Object is a row of sqlite_schema.
type Object struct{ Type, Name, Table, SQL string }

// Table is an ordinary table.
type Table struct {
	Name, SQL            string
	Strict, WithoutRowID bool
	Columns              []*Column
	PrimaryKey           []*Column
	// RowID is the INTEGER PRIMARY KEY, or nil.
	RowID       *Column
	Indexes     []*Index
	ForeignKeys []*ForeignKey
}

// Column is a column of a table.
type Column struct {
	Name, Type, Collation          string
	NotNull, HasDefault, Generated bool
}

// Index is an index, be it made by CREATE INDEX or for a constraint.
type Index struct {
	Name   string
	SQL    string // empty for a constraint's
	Unique bool
	Terms  []Term
	Where  string // of a partial index, in a spelling that can be compared
}

// Term is one part of an index's key.
type Term struct {
	Column     *Column // nil for an expression
	Expression string  // in a spelling that can be compared
	Collation  string
	Descending bool
}

// ForeignKey is a REFERENCES clause.
type ForeignKey struct {
	ID         int
	Columns    []*Column
	ParentName string
	Parent     *Table // nil if there is no such table
	// ParentColumns is nil if the parent lacks what the clause names.
	ParentColumns []*Column

	parentColumnNames []string
}

// Affinity is the type that a column converts its values to when it can.
type Affinity string

// The affinities. Blob converts nothing.
const (
	Integer Affinity = "INTEGER"
	Text    Affinity = "TEXT"
	Blob    Affinity = "BLOB"
	Real    Affinity = "REAL"
	Numeric Affinity = "NUMERIC"
)

// Affinity follows https://sqlite.org/datatype3.html#determination_of_column_affinity.
func (c *Column) Affinity() Affinity {
	switch {
	case c.TypeHas("INT"):
		return Integer
	case c.TypeHas("CHAR", "CLOB", "TEXT"):
		return Text
	case c.TypeHas("BLOB") || c.Type == "":
		return Blob
	case c.TypeHas("REAL", "FLOA", "DOUB"):
		return Real
	}
	return Numeric
}

// TypeHas reports whether the declared type contains one of the upper-case words.
func (c *Column) TypeHas(words ...string) bool {
	declared := strings.ToUpper(c.Type)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(declared, word) })
}

// Table finds a table by name, or returns nil.
func (s *Schema) Table(name string) *Table {
	return find(s.Tables, func(t *Table) bool { return SameName(t.Name, name) })
}

// Column finds a column by name, or returns nil.
func (t *Table) Column(name string) *Column {
	return find(t.Columns, func(c *Column) bool { return SameName(c.Name, name) })
}

// Names returns the columns' names.
func Names(columns []*Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func find[T any](list []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i]
	}
	return nil
}

var timeName = regexp.MustCompile(`(?i:(^|_)(at|on|ts|date|time|datetime|timestamp|created|updated|modified|expires)$|^date_)|[a-z](At|On|Date|Time|Timestamp)$`)

// NamesTime reports whether the column's name or type speaks of time.
func (c *Column) NamesTime() bool { return c.TypeHas("DATE", "TIME") || timeName.MatchString(c.Name) }
