package value

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/litepace/litepace/internal/dberr"
)

// Args are the arguments of one call.
type Args struct {
	Values []Value
	Names  []string // nil unless some argument is named; "" for a positional one
	Lists  [][]Value
	// Session is set for a call through package stdlib, which gets SQLite's rules in place of our stricter ones.
	Session *Counters
}

// Counters are what last_insert_rowid(), changes() and total_changes() give, for
// a caller that believes it has one connection, though its statements run on several.
type Counters struct{ LastInsertID, Changes, TotalChanges int64 }

// ListArg is the argument that litepace.List makes.
type ListArg struct {
	Values []Value
	Err    error
}

// Convert turns a caller's arguments into Args, using the memory of room if they fit.
// It runs the caller's own code, so it must be called before a connection is taken.
func Convert(query string, args []any, room []Value) (Args, error) {
	out := Args{Values: room[:0]}
	for i, arg := range args {
		if named, ok := arg.(sql.NamedArg); ok {
			if out.Names == nil {
				out.Names = make([]string, len(args))
			}
			out.Names[i], arg = named.Name, named.Value
		}
		var v Value
		var err error
		switch arg := arg.(type) {
		case int64:
			v = Int(arg)
		case ListArg:
			v, err = Value{Kind: List, Int: int64(len(out.Lists))}, arg.Err
			out.Lists = append(out.Lists, arg.Values)
		default:
			v, err = Of(arg)
		}
		if err != nil {
			return Args{}, dberr.New(dberr.Mismatch, query, "argument %d: %w", i+1, err)
		}
		out.Values = append(out.Values, v)
	}
	return out, nil
}

// Of converts one Go value, or says why SQLite cannot store it exactly.
func Of(arg any) (Value, error) {
	switch a := arg.(type) {
	case nil:
		return Value{}, nil
	case int:
		return Int(int64(a)), nil
	case int64:
		return Int(a), nil
	case string:
		return String(a), nil
	case []byte:
		return OfBytes(Blob, a), nil
	case json.RawMessage:
		return OfBytes(Text, a), nil
	case time.Time:
		return OfTime(a)
	case driver.Valuer:
		return ofValuer(a)
	}
	return ofKind(reflect.ValueOf(arg))
}

// OfBytes borrows b as a Text or Blob. A nil slice is NULL.
func OfBytes(kind Kind, b []byte) Value {
	if b == nil {
		return Value{}
	}
	return Borrow(kind, b)
}

// OfFloat converts f.
func OfFloat(f float64) (Value, error) {
	if math.IsNaN(f) {
		return Value{}, errors.New("SQLite would store NaN as NULL")
	}
	return Float(f), nil
}

func ofValuer(valuer driver.Valuer) (Value, error) {
	v := reflect.ValueOf(valuer)
	if v.Kind() == reflect.Pointer && v.IsNil() && v.Type().Elem().Implements(reflect.TypeFor[driver.Valuer]()) {
		return Value{}, nil
	}
	inner, err := valuer.Value()
	if err != nil {
		return Value{}, err
	}
	if _, again := inner.(driver.Valuer); again {
		return Value{}, fmt.Errorf("the Value method of %T returns another Valuer", valuer)
	}
	return Of(inner)
}

func ofKind(v reflect.Value) (Value, error) {
	switch kind := v.Kind(); {
	case v.CanInt():
		return Int(v.Int()), nil
	case v.CanUint():
		if v.Uint() > math.MaxInt64 {
			return Value{}, fmt.Errorf("%d does not fit SQLite's signed 64-bit integer", v.Uint())
		}
		return Int(int64(v.Uint())), nil
	case v.CanFloat():
		return OfFloat(v.Float())
	case kind == reflect.Bool:
		if v.Bool() {
			return Int(1), nil
		}
		return Int(0), nil
	case kind == reflect.String:
		return String(v.String()), nil
	case kind == reflect.Pointer:
		if v.IsNil() {
			return Value{}, nil
		}
		return Of(v.Elem().Interface())
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return OfBytes(Blob, v.Bytes()), nil
	case kind == reflect.Array && v.Type().Elem().Kind() == reflect.Uint8:
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		return Borrow(Blob, addressable.Bytes()), nil
	case kind == reflect.Slice:
		return Value{}, fmt.Errorf("SQLite cannot store a %s; use litepace.List for IN (?), or litepace.JSON", v.Type())
	default:
		return Value{}, fmt.Errorf("SQLite cannot store a %s; implement driver.Valuer or use litepace.JSON", v.Type())
	}
}

// KeepSession returns Session for storing. Escape analysis does not tell fields apart, so storing it directly
// would move every call's Values to the heap. The counters are there already, and stay reachable through a.
func (a *Args) KeepSession() *Counters {
	address := uintptr(unsafe.Pointer(a.Session))
	return *(**Counters)(unsafe.Pointer(&address))
}
