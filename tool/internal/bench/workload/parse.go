package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	stdunicode "unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/runenames"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

var defaults = Settings{
	Duration:      Duration{2 * time.Second},
	QuickDuration: Duration{200 * time.Millisecond},
	Rounds:        6, // the fewest that give a median a 95% interval
	CutOff:        new(false),
	HTTP:          new(false),
	Reset:         new(false),
	Durability:    target.Normal,
}

// Load reads the workload file at path.
func Load(path string) (*Workload, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Parse(file, path)
}

// Parse reads a workload. path names it in errors, and is what the paths of its
// databases are relative to.
func Parse(r io.Reader, path string) (*Workload, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: a workload file may have at most %d MiB", path, maxFileBytes>>20)
	}
	text = withSlashes([]byte(lineEndings.Replace(string(text))))
	outline, err := newOutline(path, text)
	if err != nil {
		return nil, err
	}
	var w Workload
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&w); err != nil {
		return nil, explainSyntax(err, path, text)
	}
	w.place(Place{outline: outline})
	if (w.Clients != nil || w.Rate != nil) && len(w.Cases) > 0 {
		return nil, w.Place.Blame(errors.New("a file with cases sets clients and rate in each case's groups, not at the top"))
	}
	w.fillDefaults(path)
	if err := w.validate(); err != nil {
		return nil, w.Place.Blame(err)
	}
	return &w, nil
}

// lineEndings lets a lone CR end a line, which TOML does not.
var lineEndings = strings.NewReplacer("\r\n", "\r\n", "\r", "\n")

var (
	quotedPath    = regexp.MustCompile(`(?im)^[ \t]*database[ \t]*=[ \t]*"[^"\n]*"`)
	pathBackslash = regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\\\?`)
)

// withSlashes lets database = "data\new.db" mean the Windows path that it looks
// like, where TOML would see a line break, or refuse an unknown escape.
func withSlashes(text []byte) []byte {
	return quotedPath.ReplaceAllFunc(text, func(line []byte) []byte {
		if bytes.Contains(line, []byte(`\\`)) { // its writer knows about escapes
			return line
		}
		return pathBackslash.ReplaceAllFunc(line, func(match []byte) []byte {
			if len(match) > 2 { // a character by its code
				return match
			}
			return []byte("/")
		})
	})
}

var namedCharacter = regexp.MustCompile(`U\+00[89A-F][0-9A-F]( '.')?`)

func explainSyntax(err error, path string, text []byte) error {
	malformed, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", path, err)
	}
	line, column := malformed.Position()
	message, fix := strings.TrimPrefix(malformed.Error(), "toml: "), `write key = value, with text in straight quotes, as in duration = "5s"`
	// The decoder names only the first byte of a character.
	culprit := characterAt(text, line, column)
	if culprit >= utf8.RuneSelf && culprit != utf8.RuneError {
		name := fmt.Sprintf("%U (%s)", culprit, strings.ToLower(runenames.Name(culprit)))
		if message = namedCharacter.ReplaceAllLiteralString(message, name); !strings.Contains(message, name) {
			message += ", at " + name
		}
	}
	switch {
	case strings.Contains(message, "UTF-8"), culprit == utf8.RuneError:
		fix = "save the file as UTF-8"
	case culprit >= utf8.RuneSelf && (stdunicode.IsSpace(culprit) || !stdunicode.IsGraphic(culprit)):
		fix = "text copied from a web page has such characters; delete it, or type a plain space in its place"
	case strings.Contains(message, "escape"):
		fix = "put text that has a backslash in 'single quotes'"
	case strings.Contains(message, "string"):
		fix = `close the quotes, or use """three""" for text of several lines`
	case strings.Contains(message, "array") || strings.Contains(message, "inline table"):
		fix = "look for a missing comma or bracket"
	}
	return &Mistake{path, line, fmt.Errorf("this is not valid TOML: %s; %s", message, fix)}
}

// characterAt takes a line and a column in bytes, both from 1. Past the end of the text it returns 0.
func characterAt(text []byte, line, column int) rune {
	lines := bytes.SplitN(text, []byte("\n"), line+1)
	if line < 1 || line > len(lines) || column < 1 || column > len(lines[line-1]) {
		return 0
	}
	r, _ := utf8.DecodeRune(lines[line-1][column-1:])
	return r
}

// place tells each part of w where it is.
func (w *Workload) place(top Place) {
	w.Place = top
	for name, source := range w.Data {
		source.Place = top.Key("data").Key(name)
		w.Data[name] = source
	}
	for i := range w.Cases {
		w.Cases[i].Place = top.Key("case").Index(i).Named("case %s", label(w.Cases[i].Name, i))
	}
	for i := range w.Operations {
		op := &w.Operations[i]
		op.Place = top.Key("operation").Index(i).Named("operation %s", label(op.Name, i))
		for k := range op.Steps {
			op.Steps[k].Place = op.Place.Key("step").Index(k).Named("step %d", k+1)
		}
	}
}

func (w *Workload) fillDefaults(path string) {
	w.Name = cmp.Or(w.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	w.Source = w.relativeTo(filepath.Dir(path))
	for name, source := range w.Data {
		w.Data[name] = source.relativeTo(filepath.Dir(path))
	}
	everyone := Group{Clients: *cmp.Or(w.Clients, new(1)), Rate: w.Rate}
	for i := range w.Operations {
		op := &w.Operations[i]
		op.Weight = cmp.Or(op.Weight, new(1))
		op.Row, op.Form = strings.ToLower(op.Row), strings.ToLower(op.Form)
		for k := range op.Steps {
			op.Steps[k].Repeat = cmp.Or(op.Steps[k].Repeat, new(1))
		}
		everyone.Operations = append(everyone.Operations, op.Name)
	}
	if len(w.Cases) == 0 {
		w.Cases = []Case{{Name: w.Name, Groups: []Group{everyone}, Place: w.Place}}
	}
	for i := range w.Cases {
		c := &w.Cases[i]
		c.Settings = c.Settings.or(w.Settings).or(defaults)
		c.Lineup = c.Lineup.or(w.Lineup).or(defaultLineup())
		c.Durability = target.Durability(strings.ToLower(string(c.Durability)))
	}
}

func (s Source) relativeTo(dir string) Source {
	s.Database = filepath.FromSlash(strings.ReplaceAll(s.Database, `\`, "/"))
	if s.Database != "" && !filepath.IsAbs(s.Database) {
		s.Database = filepath.Join(dir, s.Database)
	}
	return s
}

// or returns s with each unset field taken from fallback.
func (s Settings) or(fallback Settings) Settings {
	return Settings{
		Rows:          cmp.Or(s.Rows, fallback.Rows),
		QuickRows:     cmp.Or(s.QuickRows, fallback.QuickRows),
		Duration:      cmp.Or(s.Duration, fallback.Duration),
		QuickDuration: cmp.Or(s.QuickDuration, fallback.QuickDuration),
		WarmUp:        cmp.Or(s.WarmUp, fallback.WarmUp),
		Rounds:        cmp.Or(s.Rounds, fallback.Rounds),
		Budget:        cmp.Or(s.Budget, fallback.Budget),
		Calls:         cmp.Or(s.Calls, fallback.Calls),
		CutOff:        cmp.Or(s.CutOff, fallback.CutOff),
		HTTP:          cmp.Or(s.HTTP, fallback.HTTP),
		Durability:    cmp.Or(s.Durability, fallback.Durability),
		Reset:         cmp.Or(s.Reset, fallback.Reset),
		Check:         cmp.Or(s.Check, fallback.Check),
		Latency:       cmp.Or(s.Latency, fallback.Latency),
	}
}
