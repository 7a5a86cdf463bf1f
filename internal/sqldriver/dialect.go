package sqldriver

import (
	"database/sql/driver"
	"reflect"

	"github.com/litepace/litepace/internal/value"
)

// Dialect is how values and errors look to the caller.
type Dialect interface {
	// Argument returns what to bind for arg.
	Argument(arg driver.Value) driver.Value
	// Fill hands over the memory of row.
	Fill(dest []driver.Value, columns *value.Columns, row []value.Value)
	Type(column value.Column) ColumnType
	Error(err error) error
}

// ColumnType is what [sql.ColumnType] tells.
type ColumnType struct {
	Name     string
	Scan     reflect.Type
	Nullable bool // or else unknown
}

// ownDialect is that of the library's own handles.
type ownDialect struct{}

func (ownDialect) Argument(arg driver.Value) driver.Value { return arg }

func (ownDialect) Error(err error) error { return err }

func (ownDialect) Type(column value.Column) ColumnType {
	return ColumnType{Name: column.Declared, Scan: reflect.TypeFor[any]()}
}

func (ownDialect) Fill(dest []driver.Value, columns *value.Columns, row []value.Value) {
	for i := range row {
		switch v := &row[i]; v.Kind {
		case value.Text:
			dest[i] = textOrTime(columns, i, v.Data)
		case value.Blob:
			dest[i] = v.Bytes()
		default:
			dest[i] = v.Any()
		}
	}
}

// textOrTime must choose without seeing the caller's variable. It goes by the declared
// type, and as min and max lose that, there by our own format, which other text hardly has.
func textOrTime(columns *value.Columns, i int, text string) driver.Value {
	column := columns.List[i]
	ours := columns.Extremes && column.Declared == "" && len(text) == len(value.TimeLayout) && text[len("2006-01-02")] == ' ' && text[len(text)-1] == 'Z'
	if ours || column.HoldsTime() {
		if at, ok := value.ParseTime(text); ok {
			return at
		}
	}
	return text
}
