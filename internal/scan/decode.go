package scan

import (
	"database/sql"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/litepace/litepace/internal/value"
)

// decoder stores a cell in the zero value at p, exactly or not at all.
// Its errors name types and never content, which may be secret.
type decoder func(v *value.Value, p unsafe.Pointer) error

func decoderFor(t reflect.Type, column value.Column) (decoder, error) {
	switch {
	case t == timeType:
		return decodeTime, nil
	case isSQLNull(t):
		return nullDecoder(t, column)
	case reflect.PointerTo(t).Implements(scannerType):
		return scannerDecoder(t, column.HoldsTime()), nil
	case t.Kind() == reflect.Pointer:
		return pointerDecoder(t, column)
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return decodeAny, nil
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return decodeBytes, nil
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		return arrayDecoder(t), nil
	}
	if scalar := scalarDecoders[t.Kind()]; scalar != nil {
		return scalar(t), nil
	}
	return nil, fmt.Errorf("cannot scan into a %s; implement sql.Scanner or use litepace.JSON", t)
}

func callsScanner(t reflect.Type) bool {
	switch {
	case isSQLNull(t):
		return callsScanner(t.Field(0).Type)
	case t.Kind() == reflect.Pointer:
		return callsScanner(t.Elem())
	default:
		return reflect.PointerTo(t).Implements(scannerType)
	}
}

var scalarDecoders = map[reflect.Kind]func(reflect.Type) decoder{
	reflect.Int: intDecoder[int], reflect.Uint: intDecoder[uint],
	reflect.Int8: intDecoder[int8], reflect.Uint8: intDecoder[uint8],
	reflect.Int16: intDecoder[int16], reflect.Uint16: intDecoder[uint16],
	reflect.Int32: intDecoder[int32], reflect.Uint32: intDecoder[uint32],
	reflect.Int64: intDecoder[int64], reflect.Uint64: intDecoder[uint64],
	reflect.Float32: floatDecoder[float32], reflect.Float64: floatDecoder[float64],
	reflect.Bool: boolDecoder, reflect.String: stringDecoder,
}

func misfit(v *value.Value, t reflect.Type) error {
	if v.Kind == value.Null {
		return fmt.Errorf("NULL does not fit a %s; use a pointer or sql.Null", t)
	}
	return fmt.Errorf("this %s does not fit a %s exactly", v.Kind, t)
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

func intDecoder[N integer](t reflect.Type) decoder {
	return func(v *value.Value, p unsafe.Pointer) error {
		n, ok := v.Int, v.Kind == value.Integer
		if !ok {
			n, ok = wholeNumber(v)
		}
		if !ok || int64(N(n)) != n || (N(n) < 0) != (n < 0) {
			return misfit(v, t)
		}
		*(*N)(p) = N(n)
		return nil
	}
}

// wholeNumber reads an integer that a column's affinity has stored as something else.
func wholeNumber(v *value.Value) (int64, bool) {
	switch v.Kind {
	case value.Real:
		f := v.Float()
		return int64(f), f == math.Trunc(f) && f >= math.MinInt64 && f < math.MaxInt64
	case value.Text:
		n, err := strconv.ParseInt(v.Data, 10, 64)
		return n, err == nil && strconv.FormatInt(n, 10) == v.Data
	default:
		return 0, false
	}
}

func floatDecoder[F float32 | float64](t reflect.Type) decoder {
	return func(v *value.Value, p unsafe.Pointer) error {
		f, ok := v.Float(), v.Kind == value.Real
		switch v.Kind {
		case value.Integer:
			f = float64(v.Int)
			ok = f < math.MaxInt64 && int64(f) == v.Int
		case value.Text:
			parsed, err := strconv.ParseFloat(v.Data, 64)
			f, ok = parsed, err == nil
		default:
		}
		if !ok || float64(F(f)) != f {
			return misfit(v, t)
		}
		*(*F)(p) = F(f)
		return nil
	}
}

func boolDecoder(t reflect.Type) decoder {
	return func(v *value.Value, p unsafe.Pointer) error {
		b, ok := v.Int == 1, v.Kind == value.Integer && (v.Int == 0 || v.Int == 1)
		if v.Kind == value.Text {
			parsed, err := strconv.ParseBool(v.Data)
			b, ok = parsed, err == nil
		}
		if !ok {
			return misfit(v, t)
		}
		*(*bool)(p) = b
		return nil
	}
}

func stringDecoder(t reflect.Type) decoder {
	return func(v *value.Value, p unsafe.Pointer) error {
		if v.Kind == value.Null {
			return misfit(v, t)
		}
		*(*string)(p) = strings.Clone(text(v))
		return nil
	}
}

func text(v *value.Value) string {
	switch v.Kind {
	case value.Integer:
		return strconv.FormatInt(v.Int, 10)
	case value.Real:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	default:
		return v.Data
	}
}

func decodeBytes(v *value.Value, p unsafe.Pointer) error {
	if v.Kind != value.Null {
		*(*[]byte)(p) = []byte(text(v))
	}
	return nil
}

func arrayDecoder(t reflect.Type) decoder {
	size := t.Len()
	return func(v *value.Value, p unsafe.Pointer) error {
		if v.Kind != value.Blob && v.Kind != value.Text || len(v.Data) != size {
			return misfit(v, t)
		}
		copy(unsafe.Slice((*byte)(p), size), v.Data)
		return nil
	}
}

func decodeAny(v *value.Value, p unsafe.Pointer) error {
	*(*any)(p) = v.Any()
	return nil
}

func decodeTime(v *value.Value, p unsafe.Pointer) error {
	switch v.Kind {
	case value.Null:
		return misfit(v, timeType)
	case value.Integer, value.Real:
		return fmt.Errorf("the unit of this %s is unknown, so it is not a time.Time; use litepace.UnixMilli, or datetime() in SQL", v.Kind)
	default:
		t, ok := value.ParseTime(v.Data)
		if !ok {
			return fmt.Errorf("this %s is not a date or time that SQLite or a common driver writes", v.Kind)
		}
		*(*time.Time)(p) = t
		return nil
	}
}

func pointerDecoder(t reflect.Type, column value.Column) (decoder, error) {
	elem := t.Elem()
	inner, err := decoderFor(elem, column)
	return func(v *value.Value, p unsafe.Pointer) error {
		if v.Kind == value.Null {
			return nil
		}
		target := reflect.New(elem).UnsafePointer()
		*(*unsafe.Pointer)(p) = target
		return inner(v, target)
	}, err
}

// isSQLNull recognises sql.Null[T], sql.NullTime and their kin. Their own Scan
// methods cannot read a time from text, and round where ours refuse.
func isSQLNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func nullDecoder(t reflect.Type, column value.Column) (decoder, error) {
	inner, err := decoderFor(t.Field(0).Type, column)
	valid := t.Field(1).Offset
	return func(v *value.Value, p unsafe.Pointer) error {
		if v.Kind == value.Null {
			return nil
		}
		*(*bool)(unsafe.Add(p, valid)) = true
		return inner(v, p)
	}, err
}

func scannerDecoder(t reflect.Type, holdsTime bool) decoder {
	return func(v *value.Value, p unsafe.Pointer) error {
		scanner, _ := reflect.TypeAssert[sql.Scanner](reflect.NewAt(t, p))
		if holdsTime && v.Kind == value.Text {
			if at, ok := value.ParseTime(v.Data); ok {
				return scanner.Scan(at)
			}
		}
		return scanner.Scan(v.Any())
	}
}
