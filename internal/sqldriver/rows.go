package sqldriver

import (
	"context"
	"database/sql/driver"
	"io"

	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
)

type resultRows struct {
	ctx    context.Context
	stream rows.Stream
	kept   []value.Value
	err    error
}

func (r *resultRows) Columns() []string {
	names := make([]string, len(r.stream.Columns.List))
	for i, column := range r.stream.Columns.List {
		names[i] = column.Name
	}
	return names
}

// ColumnTypeDatabaseTypeName returns the declared type, which is empty for an expression.
func (r *resultRows) ColumnTypeDatabaseTypeName(i int) string {
	return r.stream.Columns.List[i].Declared
}

func (r *resultRows) Next(dest []driver.Value) error {
	if row := r.stream.NextBuffered(); row != nil {
		r.fill(dest, row)
		return nil
	}
	if !r.stream.Live() {
		return io.EOF
	}
	found, err := r.stream.Next(r.ctx, func(row []value.Value) error {
		r.kept = value.AppendClone(r.kept[:0], row)
		r.fill(dest, r.kept)
		return nil
	})
	if r.err = err; err == nil && !found {
		return io.EOF
	}
	return final(err)
}

// fill hands over the memory of row.
func (r *resultRows) fill(dest []driver.Value, row []value.Value) {
	for i := range row {
		switch v := &row[i]; v.Kind {
		case value.Text:
			dest[i] = r.textOrTime(i, v.Data)
		case value.Blob:
			dest[i] = v.Bytes()
		default:
			dest[i] = v.Any()
		}
	}
}

// textOrTime must choose without seeing the caller's variable. It goes by the declared
// type, and as min and max lose that, there by our own format, which other text hardly has.
func (r *resultRows) textOrTime(i int, text string) driver.Value {
	columns := r.stream.Columns
	column := columns.List[i]
	ours := columns.Extremes && column.Declared == "" && len(text) == len(value.TimeLayout) && text[len("2006-01-02")] == ' ' && text[len(text)-1] == 'Z'
	if ours || column.HoldsTime() {
		if at, ok := value.ParseTime(text); ok {
			return at
		}
	}
	return text
}

func (r *resultRows) Close() error {
	r.stream.Close()
	if r.stream.Closed != nil {
		r.stream.Closed(r.err)
	}
	return nil
}
