package conn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/internal/value"
)

// bigValueBytes is the size from which a cached statement does not keep a bound value.
const bigValueBytes = 1 << 10

// params describes a statement's parameters.
type params struct {
	count int
	names []string // without their prefix; "" for ? and ?NNN
	// numbers holds N for each $N, if all are of that form. To SQLite those are
	// names, so "$2, $1" would take its arguments in the wrong order.
	numbers []int
}

func describeParams(stmt *sqlite3.Stmt) params {
	p := params{count: stmt.BindCount()}
	p.names = make([]string, p.count)
	for i := range p.names {
		name := stmt.BindName(i + 1)
		if name == "" || name[0] == '?' {
			continue
		}
		p.names[i] = name[1:]
		if n, err := strconv.Atoi(strings.TrimPrefix(name, "$")); err == nil && n > 0 {
			p.numbers = append(p.numbers, n)
		}
	}
	if len(p.numbers) != p.count {
		p.numbers = nil
	}
	return p
}

// argSource deals a call's arguments out to the statements of a script.
type argSource struct {
	args *value.Args
	next int    // the first positional argument not yet taken
	used []bool // which named arguments were taken
}

// take returns the value for each parameter of s.
func (src *argSource) take(s *Stmt) ([]value.Value, error) {
	args, p := src.args, &s.params
	if args.Names != nil {
		return src.takeNamed(s)
	}
	need := p.count
	if p.numbers != nil {
		need = slices.Max(p.numbers)
	}
	left := args.Values[src.next:]
	if len(left) < need || len(left) > need && !s.Script() {
		return nil, dberr.New(dberr.Range, s.SQL, "the SQL takes %d arguments but was given %d", src.next+need, len(args.Values))
	}
	src.next += need
	if p.numbers == nil {
		return left[:need], nil
	}
	values := make([]value.Value, p.count)
	for i, n := range p.numbers {
		values[i] = left[n-1]
	}
	return values, nil
}

func (src *argSource) takeNamed(s *Stmt) ([]value.Value, error) {
	args := src.args
	if src.used == nil {
		src.used = make([]bool, len(args.Names))
	}
	position := make(map[string]int, len(args.Names))
	for i, name := range args.Names {
		position[strings.TrimLeft(name, ":@$")] = i
	}
	values := make([]value.Value, s.params.count)
	for i, name := range s.params.names {
		at, found := position[name]
		if name == "" || !found {
			skip := slices.Index(args.Names[src.next:], "")
			if skip < 0 {
				return nil, dberr.New(dberr.Range, s.SQL, "no argument for parameter %d %s", i+1, s.raw.BindName(i+1))
			}
			at = src.next + skip
			src.next = at + 1
		}
		values[i], src.used[at] = args.Values[at], true
	}
	if unused := slices.Index(src.used, false); unused >= 0 && !s.Script() {
		return nil, dberr.New(dberr.Range, s.SQL, "no parameter for argument %d %s", unused+1, args.Names[unused])
	}
	return values, nil
}

// bind returns the statement to run, which is another one if there are lists.
// It finishes s unless it returns it.
func (s *Stmt) bind(src *argSource) (*Stmt, error) {
	values, err := src.take(s)
	if err == nil && src.args.Lists != nil {
		s, err = s.expandLists(values)
	}
	if err == nil {
		err = s.bindValues(values, src.args.Lists)
	}
	if err != nil {
		_ = s.Finish() // it has not run
		return nil, err
	}
	return s, nil
}

func (s *Stmt) expandLists(values []value.Value) (*Stmt, error) {
	expanded, err := sqltext.ExpandLists(s.SQL, listTable, func(param int) bool {
		return param <= len(values) && values[param-1].Kind == value.List
	})
	if err != nil {
		return s, dberr.New(dberr.Misuse, s.SQL, "%w", err)
	}
	_ = s.Finish() // it has not run
	other, err := s.c.Prepare(expanded)
	if err != nil {
		return s, err
	}
	return other, nil
}

func (s *Stmt) bindValues(values []value.Value, lists [][]value.Value) (err error) {
	defer s.c.guard(enter(), s.SQL, &err)
	s.c.noteUse(s)
	for i := range values {
		switch v := &values[i]; v.Kind {
		case value.Null:
			err = s.raw.BindNull(i + 1)
		case value.Integer:
			err = s.raw.BindInt64(i+1, v.Int)
		case value.Real:
			err = s.raw.BindFloat(i+1, v.Float())
		case value.Text:
			err = s.raw.BindText(i+1, v.Data)
		case value.Blob:
			err = s.raw.BindBlob(i+1, v.Bytes())
		case value.List:
			s.holdsBig = true
			err = s.raw.BindPointer(i+1, lists[v.Int])
		}
		if len(values[i].Data) >= bigValueBytes {
			s.holdsBig = true
		}
		if err != nil {
			return s.c.translate(s.SQL, err)
		}
	}
	return nil
}
