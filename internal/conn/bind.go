package conn

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/internal/value"
)

// params describes a statement's parameters.
type params struct {
	names []string // with their prefix; "" for a plain ?
	// numbers holds N for each $N, if all are of that form. To SQLite those are
	// names, so "$2, $1" would take its arguments in the wrong order.
	numbers []int
}

func describeParams(names []string) params {
	p := params{names: names}
	for _, name := range names {
		if n, err := strconv.Atoi(strings.TrimPrefix(name, "$")); err == nil && n > 0 {
			p.numbers = append(p.numbers, n)
		}
	}
	if len(p.numbers) != len(p.names) {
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
	switch {
	case args.Session != nil:
		return src.takeLaxly(s)
	case s.misquoted != nil:
		return nil, s.misquoted
	case args.Names != nil:
		return src.takeNamed(s)
	}
	need := len(p.names)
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
	values := make([]value.Value, len(p.names))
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
	values := make([]value.Value, len(s.params.names))
	for i, name := range s.params.names {
		at, found := position[name[min(1, len(name)):]]
		if name == "" || name[0] == '?' || !found {
			skip := slices.Index(args.Names[src.next:], "")
			if skip < 0 {
				return nil, dberr.New(dberr.Range, s.SQL, "no argument for parameter %d %s", i+1, name)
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

// takeLaxly binds as mattn/go-sqlite3 does: each statement takes as many arguments as it has
// parameters, a named argument goes wherever its name stands, and what is left over is ignored.
func (src *argSource) takeLaxly(s *Stmt) ([]value.Value, error) {
	args, names := src.args, s.params.names
	first := src.next
	if left := len(args.Values) - first; left < len(names) {
		text := fmt.Sprintf("not enough args to execute query: want %d got %d", len(names), left)
		return nil, dberr.WithText(dberr.New(dberr.Range, s.SQL, "%s", text), text)
	}
	src.next += len(names)
	if args.Names == nil {
		return args.Values[first:src.next], nil
	}
	values := make([]value.Value, len(names))
	for i := range values {
		if args.Names[first+i] == "" {
			values[i] = args.Values[first+i]
		}
	}
	for i, name := range names {
		if name == "" || name[0] == '?' {
			continue
		}
		for at, given := range args.Names {
			if given == name[1:] {
				values[i] = args.Values[at]
			}
		}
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
	if err != nil {
		_ = s.Finish() // it has not run
		return nil, err
	}
	// Copies, so that the caller's args can stay on its stack.
	s.args.Values, s.args.Lists = append(s.args.Values[:0], values...), slices.Clone(src.args.Lists)
	if err := s.c.noteUse(s, src.args.KeepSession()); err != nil {
		_ = s.Finish() // it has not run
		return nil, err
	}
	return s, nil
}

// dropArgs lets go of the caller's memory.
func (s *Stmt) dropArgs() {
	clear(s.args.Values)
	s.args = value.Args{Values: s.args.Values[:0]}
}

func (s *Stmt) expandLists(values []value.Value) (*Stmt, error) {
	expanded, err := sqltext.ExpandLists(s.SQL, engine.ListTable, func(param int) bool {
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
