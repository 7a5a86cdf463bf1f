// Package scan moves rows into Go values and structs into rows. Reflection
// happens once for each pair of a type and a result; rows then cost only stores.
package scan

import (
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/value"
)

// Plan reads the rows of one result into values of one type.
type Plan struct {
	typ     reflect.Type
	columns *value.Columns
	steps   []step
	wide    bool // the type is []any, and takes any row

	// CallsScanner says that reading a row runs the user's code.
	CallsScanner bool
	// LastCount is how many rows the result had last time, as a hint for allocation.
	LastCount atomic.Int64
}

type step struct {
	*Field
	decode decoder
	// A cell of the kind direct needs no decoder: it is stored at offset as it is.
	direct value.Kind
	offset uintptr
}

// directKind is the kind of cell that a field holds unchanged, or one that no cell has.
func directKind(f *Field) value.Kind {
	switch kind := f.typ.Kind(); {
	case len(f.hops) > 0 || reflect.PointerTo(f.typ).Implements(scannerType):
	case kind == reflect.Int64, kind == reflect.Int && f.typ.Size() == 8:
		return value.Integer
	case kind == reflect.Float64:
		return value.Real
	case kind == reflect.String:
		return value.Text
	}
	return value.List
}

// For returns the plan that reads these columns into a T.
func For[T any](columns *value.Columns) (*Plan, error) {
	t := reflect.TypeFor[T]()
	if p, ok := columns.Plan.Load().(*Plan); ok && p.typ == t {
		return p, nil
	}
	p := &Plan{typ: t, columns: columns, wide: t == reflect.TypeFor[[]any]()}
	if err := p.build(); err != nil {
		return nil, dberr.New(dberr.Mismatch, columns.SQL, "%w", err)
	}
	columns.Plan.Store(p)
	return p, nil
}

func (p *Plan) build() error {
	if p.wide {
		return nil
	}
	fields, err := p.chooseFields()
	if err != nil {
		return err
	}
	for i, f := range fields {
		decode, err := decoderFor(f.typ, p.columns.List[i])
		if err != nil {
			return fmt.Errorf("column %q: %w", p.columns.List[i].Name, err)
		}
		p.steps = append(p.steps, step{f, decode, directKind(f), f.offset})
		p.CallsScanner = p.CallsScanner || callsScanner(f.typ)
	}
	return nil
}

// chooseFields returns the place of each column.
func (p *Plan) chooseFields() ([]*Field, error) {
	columns := p.columns.List
	fields, isRecord := recordFields(p.typ)
	if !isRecord {
		if len(columns) != 1 {
			return nil, fmt.Errorf("a %s holds one column, but the query returns %d", p.typ, len(columns))
		}
		return []*Field{{typ: p.typ}}, nil
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Column
	}
	chosen := make([]*Field, 0, len(columns))
	for _, column := range columns {
		switch found := Match(names, column.Name); {
		case len(found) == 0:
			return nil, fmt.Errorf("column %q has no field in %s", column.Name, p.typ)
		case len(found) > 1:
			return nil, fmt.Errorf("column %q matches both %s and %s of %s", column.Name, fields[found[0]].Name, fields[found[1]].Name, p.typ)
		case slices.Contains(chosen, fields[found[0]]):
			return nil, fmt.Errorf("column %q is the second for field %s of %s; rename one with AS", column.Name, fields[found[0]].Name, p.typ)
		default:
			chosen = append(chosen, fields[found[0]])
		}
	}
	return chosen, nil
}

// recordFields returns the fields of a record or of a pointer to one.
func recordFields(t reflect.Type) (fields []*Field, ok bool) {
	if isRecord(t) {
		return fieldsOf(t), true
	}
	if t.Kind() != reflect.Pointer || !isRecord(t.Elem()) {
		return nil, false
	}
	for _, inner := range fieldsOf(t.Elem()) {
		f := *inner
		f.hops = append([]hop{{0, t.Elem()}}, f.hops...)
		fields = append(fields, &f)
	}
	return fields, true
}

// Into reads row into a zero value of the type that the plan was made for.
func Into[T any](p *Plan, row []value.Value, dest *T) error {
	return p.into(row, unsafe.Pointer(dest), nil)
}

// IntoShared is [Into] for one row of many that are kept together.
func IntoShared[T any](p *Plan, row []value.Value, dest *T, texts *Texts) error {
	return p.into(row, unsafe.Pointer(dest), texts)
}

func (p *Plan) into(row []value.Value, dest unsafe.Pointer, texts *Texts) error {
	if p.wide {
		cells := make([]any, len(row))
		for i := range row {
			cells[i] = row[i].Any()
		}
		*(*[]any)(dest) = cells
		return nil
	}
	for i := range p.steps {
		switch s, v := &p.steps[i], &row[i]; {
		case v.Kind != s.direct:
			if err := s.decode(v, s.address(dest, true)); err != nil {
				return dberr.New(dberr.Mismatch, p.columns.SQL, "column %q: %w", p.columns.List[i].Name, err)
			}
		case v.Kind == value.Text:
			*(*string)(unsafe.Add(dest, s.offset)) = texts.clone(v.Data)
		default:
			*(*int64)(unsafe.Add(dest, s.offset)) = v.Int // or the bits of a Real
		}
	}
	return nil
}
