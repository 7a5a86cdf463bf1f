package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

// list describes the workloads with their cases and targets, and then the built-in targets.
func list(out io.Writer, workloads []*workload.Workload) error {
	for _, w := range workloads {
		p, err := plan.New([]*workload.Workload{w}, plan.Options{})
		if err != nil {
			return err
		}
		var cases, families, variants []string
		for _, c := range p.Cases {
			cases = append(cases, c.Name)
			for _, config := range c.Targets {
				families, variants = addNew(families, config.Family()), addNew(variants, config.Variant())
			}
		}
		fmt.Fprintln(out, strings.TrimSuffix(w.Name+": "+w.Description, ": "))
		listNames(out, "cases", cases)
		listNames(out, "targets", families)
		listNames(out, "variants", variants)
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out, "Targets for --target, which also takes TARGET/VARIANT:")
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, preset := range target.Presets() {
		fmt.Fprintf(columns, "  %s\t%s\n", preset.Name, preset.Summary)
	}
	return columns.Flush()
}

func addNew(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func listNames(out io.Writer, label string, names []string) {
	const width = 88
	for line := range strings.Lines(text.WrapSoft(strings.Join(names, ", "), width)) {
		fmt.Fprintf(out, "  %-9s %s\n", label, strings.TrimSpace(line))
		label = ""
	}
}
