package scan

import (
	"database/sql"
	"database/sql/driver"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"
)

var (
	scannerType = reflect.TypeFor[sql.Scanner]()
	valuerType  = reflect.TypeFor[driver.Valuer]()
	timeType    = reflect.TypeFor[time.Time]()
)

// Field is a field of a struct, or of one embedded in it, that stands for a column.
type Field struct {
	Name   string // in Go, with the names of the embedded structs that lead to it
	Column string // the db tag, or else the field's own name
	typ    reflect.Type
	hops   []hop   // embedded pointers on the way
	offset uintptr // after the last hop
	depth  int
}

type hop struct {
	offset uintptr
	elem   reflect.Type
}

// address finds the field in the struct at p. Nil embedded pointers are
// allocated if create is set; otherwise the result is nil.
func (f *Field) address(p unsafe.Pointer, create bool) unsafe.Pointer {
	for _, h := range f.hops {
		next := (*unsafe.Pointer)(unsafe.Add(p, h.offset))
		if *next == nil && !create {
			return nil
		} else if *next == nil {
			*next = reflect.New(h.elem).UnsafePointer()
		}
		p = *next
	}
	return unsafe.Add(p, f.offset)
}

// Normal is the form in which names are compared: without case and underscores.
func Normal(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// isRecord reports whether t has a field for each column, rather than being one value.
func isRecord(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t == timeType {
		return false
	}
	pointer := reflect.PointerTo(t)
	return !pointer.Implements(scannerType) && !pointer.Implements(valuerType)
}

var fieldCache sync.Map // reflect.Type to []*Field

// fieldsOf lists the fields of a record. As in Go, an outer field hides a deeper one of its name.
func fieldsOf(t reflect.Type) []*Field {
	cached, _ := fieldCache.Load(t)
	if fields, ok := cached.([]*Field); ok {
		return fields
	}
	all := collect(t, Field{}, nil)
	fields := slices.DeleteFunc(slices.Clone(all), func(f *Field) bool {
		return slices.ContainsFunc(all, func(other *Field) bool {
			return other.depth < f.depth && Normal(other.Column) == Normal(f.Column)
		})
	})
	fieldCache.Store(t, fields)
	return fields
}

func collect(t reflect.Type, parent Field, path []reflect.Type) (fields []*Field) {
	if slices.Contains(path, t) {
		return nil
	}
	for sf := range t.Fields() {
		tag, _, _ := strings.Cut(sf.Tag.Get("db"), ",")
		f := Field{Name: parent.Name + sf.Name, Column: tag, typ: sf.Type, hops: parent.hops, offset: parent.offset + sf.Offset, depth: parent.depth + 1}
		embedded := sf.Type
		if embedded.Kind() == reflect.Pointer {
			embedded = embedded.Elem()
		}
		switch {
		case tag == "-":
		case sf.Anonymous && tag == "" && isRecord(embedded):
			if f.Name += "."; embedded != sf.Type {
				f.hops, f.offset = append(slices.Clone(f.hops), hop{f.offset, embedded}), 0
			}
			fields = append(fields, collect(embedded, f, append(path, t))...)
		case sf.IsExported():
			if tag == "" {
				f.Column = sf.Name
			}
			fields = append(fields, &f)
		}
	}
	return fields
}

// Match returns the indexes of the names that stand for name: those that differ
// from it in case alone or, if there are none, in case and underscores.
func Match(names []string, name string) (found []int) {
	for _, normalise := range []func(string) string{strings.ToLower, Normal} {
		want := normalise(name)
		for i, candidate := range names {
			if normalise(candidate) == want {
				found = append(found, i)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}
