package results

import (
	"encoding/json"
	"errors"
	"fmt"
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

// Read loads a run that [Run.Write] stored.
func Read(path string) (*Run, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var run Run
	if err := json.Unmarshal(text, &run); err != nil {
		return nil, fmt.Errorf("%s is not a results file: %w", path, err)
	}
	if run.Format != Format {
		return nil, fmt.Errorf("%s has format %d, and this litepace reads format %d", path, run.Format, Format)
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
