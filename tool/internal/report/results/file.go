package results

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// Write stores the run at path.
func (r *Run) Write(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}

// maxFileBytes is some fifty times what a full run of all experiments writes.
const maxFileBytes = 256 << 20

// Read loads a run that [Run.Write] stored. What it returns is safe to report on.
func Read(path string) (*Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is not a results file: it is larger than %d MiB", path, maxFileBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1)) // a pipe has no size
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, tooLarge
	}
	return Parse(text, path)
}

// Parse is [Read] for the contents of the named file.
func Parse(text []byte, name string) (*Run, error) {
	// The version comes first, since a later format may give a field another type.
	var header struct {
		Format int `json:"format"`
	}
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(text, &header); {
	case errors.As(err, &syntax):
		line := 1 + bytes.Count(text[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("%s is damaged, or is not a results file: line %d: %w", name, line, err)
	case err != nil || header.Format < 1:
		return nil, fmt.Errorf("%s is not a results file of litepace bench: it has no format version", name)
	case header.Format > Format:
		return nil, fmt.Errorf("%s has format %d, and this litepace reads format %d: use a newer litepace", name, header.Format, Format)
	}
	var run Run
	if err := cmp.Or(json.Unmarshal(text, &run), run.validate()); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", name, err)
	}
	return &run, nil
}

// Err returns the reason of every target that failed, or an error if none was measured.
func (r *Run) Err() error {
	var failures []error
	measured := false
	for _, c := range r.Cases {
		measured = measured || slices.ContainsFunc(c.Targets, func(t Target) bool { return t.Status == Measured })
		for _, t := range c.Targets {
			if t.Status == Failed {
				failures = append(failures, fmt.Errorf("%s failed in case %s: %s", t.Name, c.Name, t.Reason))
			}
		}
	}
	if len(failures) == 0 && !measured {
		return errors.New("nothing was measured: every target was skipped")
	}
	return errors.Join(failures...)
}
