package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/litepace/litepace/tool/internal/target"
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
	var w Workload
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&w); err != nil {
		return nil, locate(err, path)
	}
	if w.Clients != nil && len(w.Cases) > 0 {
		return nil, fmt.Errorf("%s: a file with cases sets clients in each case's groups, not at the top", path)
	}
	w.fillDefaults(path)
	if err := w.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &w, nil
}

func locate(err error, path string) error {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := strict.Errors[0].Position()
		return fmt.Errorf("%s:%d: unknown key %q", path, line, strings.Join(strict.Errors[0].Key(), "."))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (w *Workload) fillDefaults(path string) {
	w.Name = cmp.Or(w.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	w.Source = w.relativeTo(filepath.Dir(path))
	for name, source := range w.Data {
		w.Data[name] = source.relativeTo(filepath.Dir(path))
	}
	everyone := Group{Clients: *cmp.Or(w.Clients, new(1))}
	for i := range w.Operations {
		op := &w.Operations[i]
		op.Weight = cmp.Or(op.Weight, new(1))
		op.Row, op.Form = strings.ToLower(op.Row), strings.ToLower(op.Form)
		everyone.Operations = append(everyone.Operations, op.Name)
	}
	if len(w.Cases) == 0 {
		w.Cases = []Case{{Name: w.Name, Groups: []Group{everyone}}}
	}
	for i := range w.Cases {
		c := &w.Cases[i]
		c.Settings = c.Settings.or(w.Settings).or(defaults)
		c.Lineup = c.Lineup.or(w.Lineup).or(defaultLineup())
		c.Durability = target.Durability(strings.ToLower(string(c.Durability)))
	}
}

func (s Source) relativeTo(dir string) Source {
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
