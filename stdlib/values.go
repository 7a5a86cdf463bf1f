package stdlib

import (
	"database/sql"
	"database/sql/driver"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/sqldriver"
	"github.com/litepace/litepace/internal/value"
)

// dialect is mattn's way with rows and errors.
type dialect struct {
	location *time.Location // nil keeps the zone that was stored
}

func (dialect) Error(err error) error { return dberr.Bare(err) }

// Argument takes what database/sql has converted. A time keeps its zone, and SQLite makes NaN a NULL.
func (dialect) Argument(arg driver.Value) driver.Value {
	switch v := arg.(type) {
	case time.Time:
		return v.Format("2006-01-02 15:04:05.999999999-07:00")
	case float64:
		if math.IsNaN(v) {
			return nil
		}
	}
	return arg
}

// CheckNamedValue leaves the conversion of arguments to database/sql.
func (*connection) CheckNamedValue(arg *driver.NamedValue) (err error) {
	switch v := arg.Value.(type) {
	case nil, int64, string, []byte, bool:
	case int:
		arg.Value = int64(v)
	default:
		arg.Value, err = driver.DefaultParameterConverter.ConvertValue(v)
	}
	return err
}

func holdsTime(declared string) bool {
	return declared == "DATETIME" || declared == "TIMESTAMP" || declared == "DATE"
}

func (d dialect) Fill(dest []driver.Value, columns *value.Columns, row []value.Value) {
	for i := range row {
		switch v, declared := &row[i], columns.List[i].Declared; {
		case v.Kind == value.Text && holdsTime(declared):
			dest[i] = d.local(parseTime(v.Data))
		case v.Kind == value.Text:
			dest[i] = v.Data
		case v.Kind == value.Blob:
			dest[i] = v.Bytes()
		case v.Kind == value.Integer && holdsTime(declared):
			dest[i] = d.local(unixTime(v.Int))
		case v.Kind == value.Integer && declared == "BOOLEAN":
			dest[i] = v.Int > 0
		default:
			dest[i] = v.Any()
		}
	}
}

func (d dialect) local(t time.Time) time.Time {
	if d.location == nil {
		return t
	}
	return t.In(d.location)
}

// unixTime takes a number that is too large for seconds as milliseconds.
func unixTime(n int64) time.Time {
	if n < -1e12 || 1e12 < n {
		return time.Unix(0, n*int64(time.Millisecond)).UTC()
	}
	return time.Unix(n, 0).UTC()
}

// A fraction may follow the seconds without a layout saying so.
var timeLayouts = []string{
	time.DateTime + "-07:00", time.DateTime, "2006-01-02T15:04:05-07:00", "2006-01-02T15:04:05",
	time.DateOnly, "2006-01-02 15:04", "2006-01-02T15:04",
	time.DateTime + " -0700",
}

// parseTime gives the zero time for text that is no time.
func parseTime(text string) time.Time {
	if text = strings.TrimSuffix(text, "Z"); strings.Count(text, " ") >= 3 { // modernc writes time.Time.String
		text = strings.Join(strings.SplitN(text, " ", 4)[:3], " ")
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t
		}
	}
	return time.Time{}
}

func (dialect) Type(column value.Column) sqldriver.ColumnType {
	return sqldriver.ColumnType{Name: column.Type, Scan: scanType(column.Declared), Nullable: true}
}

func scanType(declared string) reflect.Type {
	has := func(part string) bool { return strings.Contains(declared, part) }
	switch {
	case has("INT"):
		return reflect.TypeFor[sql.NullInt64]()
	case has("CHAR"), declared == "TEXT", declared == "CLOB":
		return reflect.TypeFor[sql.NullString]()
	case declared == "BLOB":
		return reflect.TypeFor[sql.RawBytes]()
	case has("DOUBLE"), has("DECIMAL"), declared == "REAL", declared == "FLOAT", declared == "NUMERIC":
		return reflect.TypeFor[sql.NullFloat64]()
	case holdsTime(declared):
		return reflect.TypeFor[sql.NullTime]()
	case declared == "BOOLEAN":
		return reflect.TypeFor[sql.NullBool]()
	default:
		return reflect.TypeFor[*any]()
	}
}
