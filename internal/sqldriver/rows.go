package sqldriver

import (
	"context"
	"database/sql/driver"
	"io"
	"reflect"

	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
)

type resultRows struct {
	c      *Conn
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
	return r.columnType(i).Name
}

func (r *resultRows) ColumnTypeScanType(i int) reflect.Type { return r.columnType(i).Scan }

func (r *resultRows) ColumnTypeNullable(i int) (nullable, ok bool) {
	nullable = r.columnType(i).Nullable
	return nullable, nullable
}

func (r *resultRows) columnType(i int) ColumnType { return r.c.dialect.Type(r.stream.Columns.List[i]) }

func (r *resultRows) Next(dest []driver.Value) error {
	if row := r.stream.NextBuffered(); row != nil {
		r.c.dialect.Fill(dest, r.stream.Columns, row)
		return nil
	}
	if !r.stream.Live() {
		return io.EOF
	}
	found, err := r.stream.Next(r.ctx, func(row []value.Value) error {
		r.kept = value.AppendClone(r.kept[:0], row)
		r.c.dialect.Fill(dest, r.stream.Columns, r.kept)
		return nil
	})
	if r.err = err; err == nil && !found {
		return io.EOF
	}
	return r.c.final(err)
}

func (r *resultRows) Close() error {
	r.stream.Close()
	if r.stream.Closed != nil {
		r.stream.Closed(r.err)
	}
	return nil
}
