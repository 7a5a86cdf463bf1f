package scan

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/litepace/litepace/internal/value"
)

// Source reads one field of a struct as a value for a column.
type Source struct {
	*Field
	encode func(p unsafe.Pointer) (value.Value, error)
}

// Sources returns a Source for each field of T, which is a struct or a pointer to one.
func Sources[T any]() ([]Source, error) {
	fields, _ := recordFields(reflect.TypeFor[T]())
	if len(fields) == 0 {
		return nil, fmt.Errorf("rows must be structs with exported fields, not %s", reflect.TypeFor[T]())
	}
	sources := make([]Source, len(fields))
	for i, f := range fields {
		sources[i] = Source{f, encoderFor(f.typ)}
	}
	return sources, nil
}

// Read returns the field of row, which it borrows from. Behind a nil pointer every field is NULL.
func Read[T any](s *Source, row *T) (value.Value, error) {
	p := s.address(unsafe.Pointer(row), false)
	if p == nil {
		return value.Value{}, nil
	}
	return s.encode(p)
}

// encoderFor gives the results of [value.Of], without boxing the commonest types.
func encoderFor(t reflect.Type) func(unsafe.Pointer) (value.Value, error) {
	switch {
	case !t.Implements(valuerType) && reflect.PointerTo(t).Implements(valuerType):
		return func(p unsafe.Pointer) (value.Value, error) { return value.Of(reflect.NewAt(t, p).Interface()) }
	case t.Implements(valuerType):
	case t.Kind() == reflect.Int64:
		return func(p unsafe.Pointer) (value.Value, error) { return value.Int(*(*int64)(p)), nil }
	case t.Kind() == reflect.Int:
		return func(p unsafe.Pointer) (value.Value, error) { return value.Int(int64(*(*int)(p))), nil }
	case t.Kind() == reflect.Float64:
		return func(p unsafe.Pointer) (value.Value, error) { return value.OfFloat(*(*float64)(p)) }
	case t.Kind() == reflect.String:
		return func(p unsafe.Pointer) (value.Value, error) { return value.String(*(*string)(p)), nil }
	case t == reflect.TypeFor[[]byte]():
		return func(p unsafe.Pointer) (value.Value, error) { return value.OfBytes(value.Blob, *(*[]byte)(p)), nil }
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		size := t.Len()
		return func(p unsafe.Pointer) (value.Value, error) {
			return value.Borrow(value.Blob, unsafe.Slice((*byte)(p), size)), nil
		}
	}
	return func(p unsafe.Pointer) (value.Value, error) { return value.Of(reflect.NewAt(t, p).Elem().Interface()) }
}
