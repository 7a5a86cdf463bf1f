// Package plan turns workloads and the user's choices into the exact list of
// what to measure. It touches no file and starts no process.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/target"
	"github.com/litepace/litepace/tool/internal/workload"
)

const defaultWarmUp = time.Second

// Options narrow or override what the workloads say. The zero value runs them as written.
type Options struct {
	Quick    bool
	Targets  []string
	Cases    []string
	Rounds   int
	Duration time.Duration
	Seed     uint64
}

// Plan is everything that one run measures.
type Plan struct {
	Quick bool
	Seed  uint64
	Cases []Case
}

// Case is one comparison of targets, with nothing left to look up.
type Case struct {
	Experiment  string
	Name        string
	Description string
	Data        Data
	Groups      []Group
	Targets     []target.Config
	Durability  target.Durability
	Rounds      int
	WarmUp      time.Duration
	Duration    time.Duration
}

// Data identifies a database to build. Cases with equal Data share the build.
type Data struct {
	workload.Source
	// Rows is the value of :rows in the setup SQL.
	Rows int64
}

// Group is a number of clients that each choose among the same operations.
type Group struct {
	Clients    int
	Operations []workload.Operation
}

// New plans a run of the workloads.
func New(workloads []*workload.Workload, options Options) (Plan, error) {
	if options.Rounds < 0 || options.Rounds > workload.MaxRounds {
		return Plan{}, fmt.Errorf("rounds must be from 1 to %d, not %d", workload.MaxRounds, options.Rounds)
	}
	var cases []Case
	for i, w := range workloads {
		if slices.ContainsFunc(workloads[:i], func(earlier *workload.Workload) bool { return earlier.Name == w.Name }) {
			return Plan{}, fmt.Errorf("two workloads are named %q", w.Name)
		}
		targets, err := chooseTargets(w, options.Targets)
		if err != nil {
			return Plan{}, err
		}
		for _, c := range w.Cases {
			cases = append(cases, newCase(w, c, targets, options))
		}
	}
	cases, err := choose("case", cases, options.Cases, func(c Case) string { return c.Name })
	return Plan{Quick: options.Quick, Seed: options.Seed, Cases: cases}, err
}

func chooseTargets(w *workload.Workload, names []string) ([]target.Config, error) {
	if len(names) == 0 {
		names = w.Targets
	}
	return choose("target", target.Builtin(), names, func(t target.Config) string { return t.Name })
}

// choose keeps the items that have one of the wanted names, or all if none is wanted.
func choose[T any](what string, items []T, wanted []string, nameOf func(T) string) ([]T, error) {
	if len(wanted) == 0 {
		return items, nil
	}
	var known []string
	var chosen []T
	for _, item := range items {
		known = append(known, nameOf(item))
		if containsFold(wanted, nameOf(item)) {
			chosen = append(chosen, item)
		}
	}
	for _, name := range wanted {
		if !containsFold(known, name) {
			return nil, fmt.Errorf("unknown %s %q; choose from %s", what, name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func newCase(w *workload.Workload, c workload.Case, targets []target.Config, options Options) Case {
	rows, duration := c.Rows, c.Duration.Duration
	if options.Quick {
		rows, duration = cmp.Or(c.QuickRows, rows), min(c.QuickDuration.Duration, duration)
	}
	duration = cmp.Or(options.Duration, duration)

	planned := Case{
		Experiment:  w.Name,
		Name:        c.Name,
		Description: c.Description,
		Data:        Data{Source: w.SourceOf(c)},
		Durability:  c.Durability,
		Rounds:      cmp.Or(options.Rounds, c.Rounds),
		WarmUp:      cmp.Or(c.WarmUp.Duration, min(duration, defaultWarmUp)),
		Duration:    duration,
	}
	if strings.Contains(planned.Data.Setup, ":rows") {
		planned.Data.Rows = rows
	}
	for _, config := range targets {
		config.Durability = c.Durability
		planned.Targets = append(planned.Targets, config)
	}
	for _, group := range c.Groups {
		resolved := Group{Clients: group.Clients}
		for _, name := range group.Operations {
			op, _ := w.Operation(name) // the workload is valid
			resolved.Operations = append(resolved.Operations, op)
		}
		planned.Groups = append(planned.Groups, resolved)
	}
	return planned
}
