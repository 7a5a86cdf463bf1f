package workload

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/cli"
)

// outline knows where each key and value of a file is. Making it also finds
// unknown keys and values of the wrong kind, for which the decoder has only
// Go's words, and keys that differ in case alone, of which it would drop one.
type outline struct {
	file    string
	text    []byte
	paths   []string // in the file's order
	offsets map[string]int
	strings map[string]string
	tables  map[string]int // how many each [[list]] has so far
	fields  map[reflect.Type]map[string]reflect.Type
}

// spot is a place with the Go type that belongs there.
type spot struct {
	Place
	key string
	reflect.Type
}

// newOutline stops without an error at bad syntax, which the decoder explains.
func newOutline(file string, text []byte) (*outline, error) {
	o := &outline{
		file: file, text: text, offsets: map[string]int{}, strings: map[string]string{},
		tables: map[string]int{}, fields: map[reflect.Type]map[string]reflect.Type{},
	}
	root := spot{Place: Place{outline: o}, Type: reflect.TypeFor[Workload]()}
	table := root
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		var err error
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			err = o.keyValue(table, expression)
		} else {
			table, err = o.header(root, expression)
		}
		if err != nil {
			return nil, err
		}
	}
	return o, nil
}

func (o *outline) note(s spot, offset int) {
	if _, known := o.offsets[s.path]; !known {
		o.paths = append(o.paths, s.path)
	}
	o.offsets[s.path] = offset
}

// follow walks a dotted key, and returns where it leads and the offset of its last part.
func (o *outline) follow(s spot, node *unstable.Node) (_ spot, offset int, err error) {
	for keys := node.Key(); keys.Next(); {
		if n := o.tables[s.path]; n > 0 {
			s = s.element(n - 1)
		}
		offset = int(keys.Node().Raw.Offset)
		if s, err = o.child(s, string(keys.Node().Data)); err != nil {
			o.note(s, offset)
			return s, offset, s.Wrap(err)
		}
	}
	return s, offset, nil
}

func (s spot) element(i int) spot { return spot{s.Index(i), s.key, s.Elem()} }

func (o *outline) header(root spot, node *unstable.Node) (spot, error) {
	s, offset, err := o.follow(root, node)
	if err != nil {
		return s, err
	}
	isList := s.Kind() == reflect.Slice && s.Elem().Kind() == reflect.Struct
	if isList && node.Kind == unstable.ArrayTable {
		o.tables[s.path]++
		s = s.element(o.tables[s.path] - 1)
	}
	o.note(s, offset)
	switch {
	case isList && node.Kind == unstable.Table:
		err = fmt.Errorf("there can be several, so write it in double brackets, as in [[%s]]", s.key)
	case !isList && node.Kind == unstable.ArrayTable || s.Kind() != reflect.Struct && s.Kind() != reflect.Map:
		err = fmt.Errorf("%s must be %s", s.key, describe(s.Type))
	}
	return s, s.Wrap(err)
}

func (o *outline) keyValue(table spot, node *unstable.Node) error {
	s, offset, err := o.follow(table, node)
	if err != nil {
		return err
	}
	_, twice := o.offsets[s.path]
	if o.note(s, offset); twice {
		return s.Wrap(fmt.Errorf("%s is set twice; remove one", s.key))
	}
	return o.value(s, node.Value())
}

func (o *outline) value(s spot, node *unstable.Node) error {
	if offset := int(node.Raw.Offset); node.Raw.Length > 0 && node.Kind != unstable.Array {
		o.note(s, offset)
	}
	if !fits(s.Type, node.Kind) {
		return s.Wrap(mismatch(s, node.Kind))
	}
	switch children := node.Children(); {
	case node.Kind == unstable.String:
		o.strings[s.path] = string(node.Data)
		// TOML drops a line break that follows three quotes.
		if opening, _, _ := bytes.Cut(o.text[node.Raw.Offset:][:node.Raw.Length], []byte("\n")); len(bytes.TrimSpace(opening)) == 3 && len(opening) < int(node.Raw.Length) {
			o.offsets[s.path] += len(opening) + 1
		}
	case s.Kind() == reflect.Interface:
		return nil
	case node.Kind == unstable.Array:
		for i := 0; children.Next(); i++ {
			if err := o.value(s.element(i), children.Node()); err != nil {
				return err
			}
		}
		return nil
	case node.Kind == unstable.InlineTable:
		for children.Next() {
			if err := o.keyValue(s, children.Node()); err != nil {
				return err
			}
		}
		return nil
	}
	if reader, ok := reflect.New(s.Type).Interface().(encoding.TextUnmarshaler); ok {
		return s.Wrap(reader.UnmarshalText(node.Data))
	}
	return nil
}

// otherWords are what other tools call our keys.
var otherWords = map[string]string{
	"threads": "clients", "concurrency": "clients", "workers": "clients", "goroutines": "clients", "connections": "clients",
	"db": "database", "file": "database", "path": "database", "schema": "setup", "time": "duration",
	"query": "sql", "statement": "sql", "params": "args", "parameters": "args", "arguments": "args", "range": "int",
	"rps": "rate", "qps": "rate", "tps": "rate", "drivers": "targets",
}

func (o *outline) child(s spot, key string) (spot, error) {
	child := spot{s.Place.Key(key), key, nil}
	switch lower := strings.ToLower(key); {
	case s.Kind() == reflect.Map:
		child.Type = s.Elem()
	case s.Kind() == reflect.Slice && s.Elem().Kind() == reflect.Struct:
		return child, fmt.Errorf("%s must come after the [[%s]] that it belongs to", key, s.key)
	case s.Kind() != reflect.Struct:
		return child, fmt.Errorf("%s must be %s", s.key, describe(s.Type))
	default:
		fields := o.fieldsOf(s.Type)
		if child.Type = fields[lower]; child.Type == nil {
			return child, fmt.Errorf("unknown key %q%s", key, o.fixFor(lower, fields))
		}
	}
	if child.Kind() == reflect.Pointer {
		child.Type = child.Elem()
	}
	return child, nil
}

func (o *outline) fixFor(key string, fields map[string]reflect.Type) string {
	switch {
	case fields[otherWords[key]] != nil:
		return cli.Suggest(otherWords[key], []string{otherWords[key]})
	case o.fieldsOf(reflect.TypeFor[Workload]())[key] != nil:
		return "; it belongs at the top of the file, above the first line in brackets"
	case o.fieldsOf(reflect.TypeFor[Operation]())[key] != nil && fields["operation"] != nil:
		return "; it belongs below a line that says [[operation]]"
	}
	return cli.Suggest(key, slices.Sorted(maps.Keys(fields)))
}

func (o *outline) fieldsOf(t reflect.Type) map[string]reflect.Type {
	if o.fields[t] == nil {
		o.fields[t] = map[string]reflect.Type{}
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "" && key != "-" {
				o.fields[t][key] = field.Type
			}
		}
	}
	return o.fields[t]
}

func readsText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func fits(t reflect.Type, kind unstable.Kind) bool {
	switch goKind := t.Kind(); {
	case goKind == reflect.Interface:
		return true
	case kind == unstable.Array:
		return goKind == reflect.Slice
	case readsText(t):
		return kind == unstable.String || kind == unstable.Integer || kind == unstable.Float
	case kind == unstable.InlineTable:
		return goKind == reflect.Struct || goKind == reflect.Map
	case kind == unstable.Integer:
		return goKind == reflect.Int || goKind == reflect.Int64 || goKind == reflect.Float64
	default:
		return goKind == map[unstable.Kind]reflect.Kind{unstable.String: reflect.String, unstable.Bool: reflect.Bool, unstable.Float: reflect.Float64}[kind]
	}
}

func mismatch(s spot, kind unstable.Kind) error {
	switch {
	case s.Type == reflect.TypeFor[generate.Spec]():
		return errors.New("each argument is a generator, such as { int = [1, 100] }, or { value = 42 } for a constant")
	case kind == unstable.String && s.Kind() != reflect.Slice && s.Kind() != reflect.Struct:
		return fmt.Errorf("%s must be %s, without quotes", s.key, describe(s.Type))
	}
	return fmt.Errorf("%s must be %s", s.key, describe(s.Type))
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Slice:
		return "a list in brackets, as in [a, b]"
	case kind == reflect.String || readsText(t):
		return "text in quotes"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Float64:
		return "a number"
	case kind == reflect.Int || kind == reflect.Int64:
		return "a whole number"
	}
	return "one table, as in { key = value }"
}
