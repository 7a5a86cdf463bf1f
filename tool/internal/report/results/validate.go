package results

import (
	"cmp"
	"errors"
	"fmt"
)

// validate checks what reports take for granted.
func (r *Run) validate() error {
	if len(r.Cases) == 0 {
		return errors.New("it has no cases")
	}
	for _, c := range r.Cases {
		if err := c.validate(); err != nil {
			return fmt.Errorf("case %q: %w", c.Name, err)
		}
	}
	return unique("cases", r.Cases, Case.Title)
}

func (c Case) validate() error {
	if len(c.Operations) == 0 {
		return errors.New("it has no operations")
	}
	for _, t := range c.Targets {
		if err := t.validate(c.Operations); err != nil {
			return fmt.Errorf("target %q: %w", t.Name, err)
		}
	}
	return cmp.Or(
		unique("operations", c.Operations, func(op Operation) string { return op.Name }),
		unique("targets", c.Targets, func(t Target) string { return t.Name }),
	)
}

func unique[T any](what string, items []T, nameOf func(T) string) error {
	seen := map[string]bool{}
	for _, item := range items {
		name := nameOf(item)
		if seen[name] {
			return fmt.Errorf("two %s are named %q", what, name)
		}
		seen[name] = true
	}
	return nil
}

func (t Target) validate(operations []Operation) error {
	if t.Status == "" {
		return errors.New("it has no status")
	}
	if !t.Status.HasSamples() {
		return nil
	}
	for _, op := range operations {
		if len(t.Samples[op.Name]) == 0 {
			return fmt.Errorf("operation %q has no samples", op.Name)
		}
		for i, s := range t.Samples[op.Name] {
			if s.Elapsed <= 0 || s.Calls < 0 || min(s.P50, s.P99, s.Max, s.MixP50, s.MixP99) < 0 {
				return fmt.Errorf("round %d of operation %q took no time, or has a negative figure", i+1, op.Name)
			}
		}
	}
	return nil
}
