// Package bulk writes the SQL that inserts or updates many rows of one table.
package bulk

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/scan"
	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/internal/value"
)

// Options are the caller's choices. Names are those of columns.
type Options struct {
	Key, Columns []string
	Update       bool     // on conflict
	Updated      []string // the columns to update then; empty for all but the keys
	Ignore       bool     // on conflict
}

// Column is a column of the table and the field that fills it.
type Column struct {
	conn.TableColumn
	Source *scan.Source // nil if the struct has no field for it
}

// Table is a table matched to a struct.
type Table struct {
	name    string
	columns []Column
	options Options
}

// Match pairs fields with columns. A field with no column is an error, unless Columns leaves it out.
func Match(name string, columns []conn.TableColumn, sources []scan.Source, options Options) (*Table, error) {
	t := &Table{name: name, options: options}
	for _, c := range columns {
		t.columns = append(t.columns, Column{TableColumn: c})
	}
	for i := range sources {
		source := &sources[i]
		switch c, err := t.find(source.Column); {
		case err != nil && options.Columns == nil:
			return nil, fmt.Errorf("field %s: %w; tag it `db:\"-\"` or pass Columns", source.Name, err)
		case err != nil:
		case c.Source != nil:
			return nil, fmt.Errorf("fields %s and %s both match column %q", c.Source.Name, source.Name, c.Name)
		default:
			c.Source = source
		}
	}
	return t, nil
}

func (t *Table) find(name string) (*Column, error) {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.Name
	}
	switch found := scan.Match(names, name); len(found) {
	case 0:
		return nil, fmt.Errorf("the table has no column %q", name)
	case 1:
		return &t.columns[found[0]], nil
	default:
		return nil, fmt.Errorf("%q matches both column %q and column %q", name, names[found[0]], names[found[1]])
	}
}

// choose returns the named columns or, if there are no names, those that match otherwise.
func (t *Table) choose(names []string, otherwise func(Column) bool) (chosen []Column, err error) {
	for _, name := range names {
		c, err := t.find(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, *c)
	}
	for _, c := range t.columns {
		if len(names) == 0 && otherwise(c) {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

func writable(c Column) bool { return c.Source != nil && !c.Generated }

func requireFields(columns []Column) error {
	for _, c := range columns {
		if c.Source == nil {
			return fmt.Errorf("the struct has no field for column %q", c.Name)
		}
	}
	return nil
}

// Statement is SQL with a place for any number of rows.
type Statement struct {
	Columns            []Column // in the order of one row's parameters
	MaxRows            int      // in one execution
	assignsRowID       bool     // a zero rowid binds NULL
	before, row, after string
}

// SQL returns the statement for that many rows.
func (s *Statement) SQL(rows int) string {
	return s.before + strings.Repeat(s.row+",", rows-1) + s.row + s.after
}

// Insert returns an INSERT with several rows in its VALUES.
func (t *Table) Insert() (*Statement, error) {
	const maxRows, maxParams = 128, 4096 // more rows gain nothing, and the text stays small enough to cache
	columns, err := t.choose(t.options.Columns, writable)
	if err == nil {
		err = requireFields(columns)
	}
	if err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, errors.New("there is no column to insert")
	}
	conflict, err := t.conflictClause(columns)
	return &Statement{
		Columns: columns, MaxRows: max(1, min(maxRows, maxParams/len(columns))), assignsRowID: true,
		before: "INSERT INTO " + sqltext.Quote(t.name) + "(" + join(columns, ",", "%s") + ") VALUES ",
		row:    "(?" + strings.Repeat(",?", len(columns)-1) + ")",
		after:  conflict,
	}, err
}

func (t *Table) conflictClause(inserted []Column) (string, error) {
	o := t.options
	switch {
	case o.Update && o.Ignore:
		return "", errors.New("OnConflictUpdate and OnConflictIgnore exclude each other")
	case !o.Update && !o.Ignore && o.Key != nil:
		return "", errors.New("the option Key needs OnConflictUpdate or OnConflictIgnore")
	case !o.Update && !o.Ignore:
		return "", nil
	}
	key, err := t.choose(o.Key, func(Column) bool { return false })
	if err != nil {
		return "", err
	}
	clause := " ON CONFLICT"
	if len(key) > 0 {
		clause += "(" + join(key, ",", "%s") + ")"
	}
	updated, err := t.choose(o.Updated, func(c Column) bool {
		return !c.Key && slices.Contains(inserted, c) && !slices.Contains(key, c)
	})
	if o.Ignore || len(updated) == 0 {
		return clause + " DO NOTHING", err
	}
	return clause + " DO UPDATE SET " + join(updated, ",", "%[1]s=excluded.%[1]s"), err
}

// Update returns an UPDATE of the row with one key.
func (t *Table) Update() (*Statement, error) {
	if t.options.Update || t.options.Ignore {
		return nil, errors.New("the conflict options are for InsertMany")
	}
	key, err := t.choose(t.options.Key, func(c Column) bool { return c.Key })
	if err != nil {
		return nil, err
	}
	set, err := t.choose(t.options.Columns, func(c Column) bool { return writable(c) && !c.Key && !slices.Contains(key, c) })
	switch {
	case err != nil:
		return nil, err
	case len(key) == 0:
		return nil, errors.New("the table has no primary key; pass Key")
	case len(set) == 0:
		return nil, errors.New("there is no column to update besides the key")
	}
	columns := slices.Concat(set, key)
	return &Statement{
		Columns: columns, MaxRows: 1,
		before: "UPDATE " + sqltext.Quote(t.name) + " SET " + join(set, ",", "%s=?") + " WHERE " + join(key, " AND ", "%s=?"),
	}, requireFields(columns)
}

func join(columns []Column, separator, format string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = fmt.Sprintf(format, sqltext.Quote(c.Name))
	}
	return strings.Join(parts, separator)
}

// AppendRow appends the arguments for one row.
func AppendRow[T any](args []value.Value, s *Statement, row *T) ([]value.Value, error) {
	if reflect.TypeFor[T]().Kind() == reflect.Pointer && reflect.ValueOf(row).Elem().IsNil() {
		return nil, errors.New("it is nil")
	}
	for i := range s.Columns {
		c := &s.Columns[i]
		v, err := scan.Read(c.Source, row)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		if c.RowID && s.assignsRowID && v == value.Int(0) {
			v = value.Value{}
		}
		args = append(args, v)
	}
	return args, nil
}
