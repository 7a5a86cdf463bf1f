// Package compare finds what changed between two runs.
package compare

import (
	"errors"
	"fmt"
	"slices"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// Diff is what two runs have in common, and what they do not.
type Diff struct {
	// Warnings say why a change may not be due to the code under test.
	Warnings []string
	// Versions lists the drivers that were built from other code.
	Versions []string
	Changes  []Change
	// Broken lists the targets that were measured, and now have another status.
	Broken []string
	// OnlyOld and OnlyNew list the operations that just one run measured.
	OnlyOld, OnlyNew []string
}

// Change is one operation of one target in both runs.
type Change struct {
	Key
	Old, New  stats.Summary
	Rate, P99 stats.Comparison
}

// Key names an operation of a target.
type Key struct{ Case, Operation, Target string }

func (k Key) String() string { return fmt.Sprintf("%s (%s, %s)", k.Target, k.Case, k.Operation) }

// NewErrors reports whether calls fail where none did.
func (c Change) NewErrors() bool { return c.Old.ErrorCount() == 0 && c.New.ErrorCount() > 0 }

type measurement struct {
	key    Key
	of     results.Case
	op     results.Operation
	target results.Target
}

func (m measurement) summary() stats.Summary {
	return stats.Summarize(m.op, m.target.Samples[m.op.Name])
}

func measurements(run *results.Run) (inOrder []measurement, byKey map[Key]measurement) {
	byKey = map[Key]measurement{}
	for _, c := range run.Cases {
		for _, op := range c.Operations {
			for _, t := range c.Targets {
				m := measurement{Key{c.Title(), op.Name, t.Name}, c, op, t}
				inOrder, byKey[m.key] = append(inOrder, m), m
			}
		}
	}
	return inOrder, byKey
}

// Runs compares the operations that both runs measured. It is an error if there are none.
func Runs(before, after *results.Run) (Diff, error) {
	d := Diff{Warnings: machineWarnings(before, after)}
	olds, oldByKey := measurements(before)
	news, newByKey := measurements(after)
	for _, old := range olds {
		if old.target.Status != results.Measured {
			continue
		}
		switch now, ok := newByKey[old.key]; {
		case !ok:
			d.OnlyOld = append(d.OnlyOld, old.key.String())
		case now.target.Status != results.Measured:
			addOnce(&d.Broken, fmt.Sprintf("%s in %s is now %s: %s", now.key.Target, now.key.Case, now.target.Status, now.target.Reason))
		default:
			d.add(old, now)
		}
	}
	for _, now := range news {
		if now.target.Status == results.Measured && oldByKey[now.key].target.Status != results.Measured {
			d.OnlyNew = append(d.OnlyNew, now.key.String())
		}
	}
	if len(d.Changes)+len(d.Broken) == 0 {
		return d, errors.New("the two runs have no measured operation in common")
	}
	return d, nil
}

func (d *Diff) add(old, now measurement) {
	c := Change{Key: old.key, Old: old.summary(), New: now.summary()}
	c.Rate, c.P99 = c.New.Versus(c.Old), c.New.P99Versus(c.Old)
	d.Changes = append(d.Changes, c)

	var load differences
	load.note("rows", old.of.Rows, now.of.Rows)
	load.note("durability", old.of.Durability, now.of.Durability)
	load.note("clients", old.op.Clients, now.op.Clients)
	load.note("batch", old.op.Batch, now.op.Batch)
	if old.op.SQL != now.op.SQL {
		load = append(load, "the SQL of "+old.op.Name)
	}
	if load != nil {
		addOnce(&d.Warnings, fmt.Sprintf("The load of %s differs: %s.", c.Case, display.List(load)))
	}

	var code differences
	was, is := old.target.Driver, now.target.Driver
	code.note("version", was.Version, is.Version)
	code.note("database", old.target.Database(), now.target.Database())
	code.note("Go", was.GoVersion, is.GoVersion)
	if code != nil {
		addOnce(&d.Versions, fmt.Sprintf("%s: %s.", is.Module, display.List(code)))
	}
}

func machineWarnings(before, after *results.Run) (warnings []string) {
	var machine differences
	was, is := before.Machine, after.Machine
	machine.note("CPU", was.CPU, is.CPU)
	machine.note("cores", was.Cores, is.Cores)
	// Rounded, since what the kernel leaves over varies from boot to boot.
	machine.note("memory", display.Bytes(int64(was.MemoryBytes)), display.Bytes(int64(is.MemoryBytes)))
	machine.note("system", was.OS+"/"+was.Arch, is.OS+"/"+is.Arch)
	machine.note("kernel", was.Kernel, is.Kernel)
	machine.note("file system", was.FileSystem, is.FileSystem)
	if machine != nil {
		warnings = append(warnings, fmt.Sprintf("The machines differ: %s.", display.List(machine)))
	}
	if before.Quick != after.Quick {
		warnings = append(warnings, "Only one of the runs used --quick.")
	}
	return warnings
}

type differences []string

func (d *differences) note(what string, was, is any) {
	if was != is {
		*d = append(*d, fmt.Sprintf("%s %v → %v", what, was, is))
	}
}

func addOnce(list *[]string, item string) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

// Check is the gate of a CI job. It fails if a throughput fell significantly by
// more than threshold, a fraction; if calls or targets fail that did not; or if
// there were too few rounds to tell.
func (d Diff) Check(threshold float64) error {
	var problems []error
	for _, broken := range d.Broken {
		problems = append(problems, errors.New(display.OneLine(broken)))
	}
	for _, c := range d.Changes {
		name := display.OneLine(c.String())
		if c.Rate.Significant && 1-c.Rate.Ratio > threshold {
			problems = append(problems, fmt.Errorf("%s: throughput fell by %.1f%%", name, 100*(1-c.Rate.Ratio)))
		}
		if c.NewErrors() {
			problems = append(problems, fmt.Errorf("%s: %s, where there were none", name, display.Count(c.New.ErrorCount(), "error")))
		}
	}
	if n := d.undecidable(); n > 0 {
		problems = append(problems, fmt.Errorf("%s had too few rounds to show a change: measure with --rounds 4 or more", display.Count(n, "operation")))
	}
	if problems == nil {
		return nil
	}
	return fmt.Errorf("the new run does not pass the threshold of %.4g%%:\n%w", 100*threshold, errors.Join(problems...))
}

func (d Diff) undecidable() (n int) {
	for _, c := range d.Changes {
		if c.Rate.TooFew {
			n++
		}
	}
	return n
}
