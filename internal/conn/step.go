package conn

import (
	"math"
	"slices"

	"github.com/litepace/litepace/internal/value"
)

// Visitor sees each row, and a nil row after the last. It must neither change nor keep a row,
// nor use the connection. Once it wants no more, it still sees the rows that were fetched already.
type Visitor func(columns *value.Columns, row []value.Value) (more bool, err error)

// Want says how far a statement may run for one [Stmt.Visit].
type Want struct {
	Rows int
	Last bool // no further Visit follows
}

// All is every row, and First the first alone.
var (
	All   = Want{math.MaxInt, true}
	First = Want{1, true}
)

// Visit steps the statement for as long as want and visit ask, and counts the rows.
func (s *Stmt) Visit(want Want, visit Visitor) (count int64, err error) {
	s.mayAutocommit()
	for more := true; more && want.Rows > 0; {
		if s.c.broken {
			return count, errBroken(s.SQL)
		}
		s.c.writing = s.writes || s.savepoint
		batch, failure := s.raw.Fetch(&s.args, want.Rows, want.Last)
		s.c.writing = false
		// Translating may abandon the connection, but rows never come with a fatal error.
		if failure = s.c.translate(s.SQL, failure); !s.started && !s.c.broken {
			s.started = true
			s.refreshColumns() // the first step is when SQLite notices a changed schema
		}
		for cells := batch.Cells; batch.Rows > 0; batch.Rows-- {
			width := len(s.columns.List)
			count++
			want.Rows--
			again, err := visit(s.columns, cells[:width:width])
			if err != nil {
				return count, err
			}
			more, cells = more && again, cells[width:]
		}
		if failure != nil {
			return count, failure
		}
		if batch.Done {
			_, err = visit(s.columns, nil)
			return count, err
		}
	}
	return count, nil
}

func (s *Stmt) refreshColumns() {
	compiles := s.raw.Compiles()
	if s.columns != nil && compiles == s.compiles {
		return
	}
	s.compiles = compiles
	if list := s.raw.Columns(); s.columns == nil || !slices.Equal(list, s.columns.List) {
		s.columns = &value.Columns{List: list, SQL: s.SQL, Extremes: s.extremes}
	}
}
