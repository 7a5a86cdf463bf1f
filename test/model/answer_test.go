package model

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-sqlite3"

	"github.com/litepace/litepace"
)

// An answer is all that the caller of one call learns.
type answer struct {
	Err              class
	Rows             []string
	Affected, LastID int64
	Body             []answer

	Detail       string // for people; it is not compared
	began, ended int64  // on the subject's logical clock
	leftWAL      bool   // when Close returned
}

// A class is what two errors must have in common: an extended result code, or one of these.
type class string

const (
	success       class = ""
	noRows        class = "sql.ErrNoRows"
	refused       class = "refused"
	aborted       class = "ErrAborted"
	nested        class = "ErrNested"
	closed        class = "ErrClosed"
	commitUnknown class = "ErrCommitUnknown"
	cancelled     class = "context.Canceled"
)

// Error lets a callback return a class.
func (c class) Error() string { return string(c) }

func codeClass(code sqlite3.ErrNoExtended) class { return class(fmt.Sprint("code ", int(code))) }

var sentinels = []struct {
	err   error
	class class
}{
	{litepace.ErrCommitUnknown, commitUnknown},
	{litepace.ErrAborted, aborted},
	{litepace.ErrNested, nested},
	{litepace.ErrClosed, closed},
	{context.Canceled, cancelled},
	{sql.ErrNoRows, noRows},
}

func classOf(err error) class {
	if err == nil {
		return success
	}
	for _, s := range sentinels {
		if errors.Is(err, s.err) {
			return s.class
		}
	}
	if e, ok := errors.AsType[*litepace.Error](err); ok {
		if code := sqlite3.ErrNo(e.Code); code == sqlite3.ErrAuth || code == sqlite3.ErrMisuse {
			return refused
		}
		return codeClass(sqlite3.ErrNoExtended(e.ExtendedCode))
	}
	if e, ok := errors.AsType[sqlite3.Error](err); ok {
		if e.ExtendedCode == sqlite3.ErrNoExtended(sqlite3.ErrConstraint) { // FTS5 gives mattn no extended code
			return codeClass(sqlite3.ErrConstraintPrimaryKey)
		}
		return codeClass(e.ExtendedCode)
	}
	return class(err.Error())
}

// or returns a, unless the call failed with err.
func (a answer) or(err error) answer {
	if err == nil {
		return a
	}
	return answer{Err: classOf(err), Detail: err.Error(), Body: a.Body}
}

// has reports whether the call, or any within it, failed with c.
func (a answer) has(c class) bool {
	return a.Err == c || slices.ContainsFunc(a.Body, func(step answer) bool { return step.has(c) })
}

func (a answer) overlaps(b answer) bool { return a.began < b.ended && b.began < a.ended }

func (a answer) String() string {
	switch {
	case a.Err == success && a.Rows != nil:
		return fmt.Sprint("rows ", a.Rows)
	case a.Err == success:
		return fmt.Sprintf("success, RowsAffected %d, LastInsertID %d", a.Affected, a.LastID)
	case a.Detail == "" || a.Detail == string(a.Err):
		return string(a.Err)
	default:
		return fmt.Sprintf("%s (%s)", a.Err, a.Detail)
	}
}

// gist names the outcome without its particulars. SQLITE_ERROR says too little by itself.
func (a answer) gist() string {
	switch a.Err {
	case success:
		return "success"
	case codeClass(sqlite3.ErrNoExtended(sqlite3.ErrError)):
		words := strings.Fields(strings.TrimPrefix(a.Detail, "litepace: "))
		return fmt.Sprintf("%q", strings.Join(words[:min(len(words), 3)], " "))
	default:
		return string(a.Err)
	}
}

func formatRow(values []any) string {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = "NULL"
		if v != nil {
			cells[i] = fmt.Sprintf("%#v", v)
		}
	}
	return "(" + strings.Join(cells, ", ") + ")"
}

// A failure is a breach of the contract.
type failure struct {
	symptom string // without particulars, so that like failures have the same
	detail  string
	round   int
}

// compare returns the first difference between two answers to c, or nil.
func compare(c call, got, want answer) *failure {
	for i := range min(len(got.Body), len(want.Body)) {
		if f := compare(c.Body[i], got.Body[i], want.Body[i]); f != nil {
			f.symptom = string(c.Via) + " > " + f.symptom
			return f
		}
	}
	var symptom string
	switch {
	case got.Err != want.Err:
		symptom = got.gist() + " instead of " + want.gist()
	case !slices.Equal(got.Rows, want.Rows):
		symptom = "other rows"
	case got.Affected != want.Affected:
		symptom = "another RowsAffected"
	case got.LastID != want.LastID:
		symptom = "another LastInsertID"
	case len(got.Body) != len(want.Body):
		symptom = "a callback that did not run"
	default:
		return nil
	}
	var b strings.Builder
	c.print(&b, "")
	return &failure{symptom: string(c.Via) + ": " + symptom, detail: fmt.Sprintf("%s   got %v\n  want %v", &b, got, want)}
}

func compareContents(got, want []string) *failure {
	if slices.Equal(got, want) {
		return nil
	}
	surplus, missing := without(got, want), without(want, got)
	return &failure{
		symptom: fmt.Sprintf("other contents (surplus: %t, missing: %t)", len(surplus) > 0, len(missing) > 0),
		detail:  fmt.Sprintf("only in the library's file: %v\n     only in the reference: %v", surplus, missing),
	}
}

func without(all, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(unwanted, s) })
}
