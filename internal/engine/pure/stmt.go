package pure

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

type stmt struct {
	c        *conn
	raw      *sqlite3.Stmt
	integers engine.Integers
	big      []int // the parameters whose values are worth freeing
	running  bool
	cells    []sqlite3.Value // where SQLite kept the last row
}

func (s *stmt) ReadOnly() bool { return s.raw.ReadOnly() }
func (s *stmt) Compiles() int  { return s.raw.Status(sqlite3.STMTSTATUS_REPREPARE, false) }

func (s *stmt) Params() []string {
	names := make([]string, len(s.integers))
	for i := range names {
		names[i] = s.raw.BindName(i + 1)
	}
	return names
}

func (s *stmt) Columns() []value.Column {
	list := make([]value.Column, s.raw.ColumnCount())
	for i := range list {
		list[i] = value.NewColumn(s.raw.ColumnName(i), s.raw.ColumnDeclType(i))
	}
	return list
}

func (s *stmt) bind(args *value.Args) (err error) {
	for i := range args.Values {
		v := &args.Values[i]
		if s.integers.Holds(i, v) {
			continue
		}
		switch v.Kind {
		case value.Null:
			err = s.raw.BindNull(i + 1)
		case value.Integer:
			err = s.raw.BindInt64(i+1, v.Int)
		case value.Real:
			err = s.raw.BindFloat(i+1, v.Float())
		case value.Text:
			err = s.raw.BindText(i+1, v.Data)
		case value.Blob:
			err = s.raw.BindBlob(i+1, v.Bytes())
		case value.List:
			err = s.raw.BindPointer(i+1, args.Lists[v.Int])
		}
		if err != nil {
			s.integers.Forget()
			return err
		}
		if engine.Big(v) {
			s.big = append(s.big, i+1)
		}
	}
	return nil
}

func (s *stmt) freeBig() {
	for _, param := range s.big {
		_ = s.raw.BindNull(param) // cannot fail
	}
	s.big = s.big[:0]
}

func (s *stmt) Run(args *value.Args) (err error) {
	defer s.c.guard(enter(), &err)
	if err = s.bind(args); err == nil {
		err = s.raw.Exec()
	}
	s.freeBig()
	return s.c.translate(err)
}

func (s *stmt) Change(args *value.Args, readsID bool) (engine.Effect, error) {
	raw := s.c.raw
	previous := raw.LastInsertRowID()
	if !readsID {
		raw.SetLastInsertRowID(engine.NoInsertID)
	}
	err := s.Run(args)
	effect := engine.Effect{Changes: raw.Changes(), InsertID: raw.LastInsertRowID()}
	if effect.InsertID == engine.NoInsertID {
		raw.SetLastInsertRowID(previous)
		effect.InsertID = 0
	}
	return effect, err
}

// Fetch copies nothing, so it stops at a row that points into SQLite's memory. Rows of numbers share the cost of a call.
func (s *stmt) Fetch(args *value.Args, limit int, _ bool) (_ engine.Batch, err error) {
	const enoughCells = 96
	defer s.c.guard(enter(), &err)
	raw, first := s.raw, !s.running
	if first {
		s.running = true
		if err := s.bind(args); err != nil {
			return engine.Batch{}, s.c.translate(err)
		}
	}
	values, rows := s.c.fetched[:0], 0
	for borrows := false; !borrows && rows < limit && len(values) < enoughCells; rows++ {
		if !raw.Step() {
			return engine.Batch{Cells: values, Rows: rows, Done: raw.Err() == nil}, s.c.translate(raw.Err())
		}
		if first && len(s.cells) != raw.ColumnCount() {
			s.cells = make([]sqlite3.Value, raw.ColumnCount())
		}
		first = false
		// A row is a run of adjacent registers, so if the first is where it was, all are.
		if len(s.cells) > 0 && s.cells[0] != raw.ColumnValue(0) {
			for i := range s.cells {
				s.cells[i] = raw.ColumnValue(i)
			}
		}
		for _, cell := range s.cells {
			v := cellValue(cell)
			values, borrows = append(values, v), borrows || v.Data != ""
		}
		s.c.fetched = values
	}
	return engine.Batch{Cells: values, Rows: rows}, nil
}

func (s *stmt) Reset() (err error) {
	defer s.c.guard(enter(), &err)
	s.running = false
	err = s.c.translate(s.raw.Reset())
	s.freeBig()
	return err
}

func (s *stmt) Close() (err error) {
	defer s.c.guard(enter(), &err)
	_ = s.raw.Close() // it repeats what the last step reported
	return nil
}
