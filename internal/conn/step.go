package conn

import (
	"runtime/debug"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/value"
)

// Visitor sees each row until it wants no more, and a nil row after the last.
// A row is valid until the next use of its statement.
type Visitor func(columns *value.Columns, row []value.Value) (more bool, err error)

// Visit steps the statement for as long as visit asks, and counts the rows.
// A panic in visit propagates.
func (s *Stmt) Visit(visit Visitor) (count int64, err error) {
	stepping := false
	entered := enter()
	defer func() {
		if debug.SetPanicOnFault(entered); stepping {
			if cause := recover(); cause != nil {
				err = s.c.breakDown(s.SQL, cause)
			}
		}
	}()
	if s.c.broken {
		return 0, errBroken(s.SQL)
	}
	for more := true; more && err == nil; {
		var row []value.Value
		stepping = true
		row, err = s.step()
		if stepping = false; err == nil {
			more, err = visit(s.columns, row)
		}
		if row != nil {
			count++
		}
	}
	return count, err
}

// step reads the columns after the first step, because that is when SQLite notices a changed schema.
func (s *Stmt) step() ([]value.Value, error) {
	raw := s.raw
	more := raw.Step()
	if !s.started {
		s.started = true
		s.refreshColumns()
	}
	if !more {
		return nil, s.c.translate(s.SQL, raw.Err())
	}
	row, cells := s.row, s.cells[:len(s.row)]
	// A row is a run of adjacent registers, so if the first is where it was, all are.
	if len(cells) > 0 && cells[0] != raw.ColumnValue(0) {
		for i := range cells {
			cells[i] = raw.ColumnValue(i)
		}
	}
	for i := range row {
		row[i] = cellValue(cells[i])
	}
	return row, nil
}

func (s *Stmt) refreshColumns() {
	compiles := s.raw.Status(sqlite3.STMTSTATUS_REPREPARE, false)
	if s.columns != nil && compiles == s.compiles {
		return
	}
	s.compiles = compiles
	list := make([]value.Column, s.raw.ColumnCount())
	for i := range list {
		list[i] = value.Column{Name: s.raw.ColumnName(i), Declared: strings.ToUpper(s.raw.ColumnDeclType(i))}
	}
	s.cells = make([]sqlite3.Value, len(list))
	if s.columns == nil || !slices.Equal(list, s.columns.List) {
		s.columns = &value.Columns{List: list, SQL: s.SQL, Extremes: s.extremes}
		s.row = make([]value.Value, len(list))
	}
}
