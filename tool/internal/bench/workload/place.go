package workload

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Mistake is an error in a workload file.
type Mistake struct {
	File string
	Line int
	Err  error
}

func (m *Mistake) Error() string { return fmt.Sprintf("%s:%d: %v", m.File, m.Line, m.Err) }
func (m *Mistake) Unwrap() error { return m.Err }

// Place is a table or a value in a workload file. The zero Place is nowhere.
type Place struct {
	outline *outline
	path    string // as in ".operation.0.sql"
	// label names the place in messages.
	label string
	// down is a number of lines into a string.
	down int
}

// Key returns the place of a key of the table at p.
func (p Place) Key(key string) Place {
	p.path += "." + strings.ToLower(key)
	return p
}

// Index returns the place of an element of the list at p.
func (p Place) Index(i int) Place { return p.Key(strconv.Itoa(i)) }

// After returns the place that follows the given start of the string at p.
func (p Place) After(start string) Place {
	p.down = strings.Count(start, "\n")
	return p
}

// Named returns p with a further label for messages.
func (p Place) Named(format string, args ...any) Place {
	p.label += fmt.Sprintf(format, args...) + ": "
	return p
}

// String returns the file, the line and the label.
func (p Place) String() string { return strings.TrimSuffix(p.Wrap(errors.New("")).Error(), ": ") }

// Wrap makes err a [Mistake] at p, or at the nearest place around it that the file has.
func (p Place) Wrap(err error) error {
	if _, placed := errors.AsType[*Mistake](err); placed || err == nil || p.outline == nil {
		return err
	}
	offset, found := p.outline.offsets[p.path]
	for ; !found && p.path != ""; offset, found = p.outline.offsets[p.path] {
		p.path = p.path[:strings.LastIndexByte(p.path, '.')]
	}
	return &Mistake{p.outline.file, 1 + bytes.Count(p.outline.text[:offset], []byte("\n")) + p.down, fmt.Errorf("%s%w", p.label, err)}
}

var (
	quotedWord = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`)
	plainWord  = regexp.MustCompile(`[a-z_]+`)
)

// Blame is [Place.Wrap] for an error whose message quotes a value of the file, or names a key.
// It points at that, within p or else in one of the other places.
func (p Place) Blame(err error, others ...Place) error {
	if err == nil || p.outline == nil {
		return err
	}
	message, _, _ := strings.Cut(err.Error(), ";") // the fix follows
	for _, within := range append([]Place{p}, others...) {
		if path := p.outline.mentioned(message, within.path); path != "" {
			p.path = path
			break
		}
	}
	return p.Wrap(err)
}

func (o *outline) mentioned(message, within string) string {
	// The top of the file holds its settings and its lineup, but not its operations and cases.
	inside := func(path string) bool {
		return strings.HasPrefix(path, within+".") && (within != "" || !strings.HasPrefix(path, ".operation.") && !strings.HasPrefix(path, ".case."))
	}
	if match := quotedWord.FindString(message); match != "" {
		quoted, _ := strconv.Unquote(match)
		for _, path := range o.paths {
			if text, isString := o.strings[path]; isString && inside(path) && strings.EqualFold(text, quoted) {
				return path
			}
		}
	}
	for _, word := range plainWord.FindAllString(quotedWord.ReplaceAllString(message, ""), -1) {
		for _, path := range o.paths {
			if inside(path) && strings.HasSuffix(path, "."+word) {
				return path
			}
		}
	}
	return ""
}
