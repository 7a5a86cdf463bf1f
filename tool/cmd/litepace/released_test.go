package main

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tool/experiments"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

var update = flag.Bool("update", false, "record today's commands and flags as the released ones")

func TestReleasedCommandsAreKept(t *testing.T) {
	const baseline = "testdata/commands.txt"
	u := newUser(t)
	current := surface(newParser(t.Context()).Model)
	if *update {
		u.must(os.WriteFile(baseline, []byte(strings.Join(current, "\n")+"\n"), 0o666))
	}
	text, err := os.ReadFile(baseline)
	u.must(err)
	released := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, line := range released {
		if !slices.Contains(current, line) && !strings.Contains(line, needs) {
			t.Errorf("%q was released, and is gone", line)
		}
	}
	for _, line := range current {
		if command, _, ok := strings.Cut(line, needs); ok && slices.Contains(released, command) && !slices.Contains(released, line) {
			t.Errorf("%s, which it did not when it was released", line)
		}
	}
}

func TestWorkloadOfFormat1StillRuns(t *testing.T) {
	u := newUser(t)
	u.openShop(litepace.Options{})
	text, err := os.ReadFile("testdata/format1.toml")
	u.must(err)
	u.write("w.toml", string(text))
	u.wantAllMeasured(u.briefly("w.toml"), 4)
}

// needs marks what a command requires. Those lines may go, and may not come.
const needs = " needs "

// surface has a line for each thing that a script can rely on.
func surface(app *kong.Application) (lines []string) {
	for _, node := range append(app.Leaves(true), app.Node) {
		command := strings.TrimSpace(app.Name + " " + node.Path())
		lines = append(lines, command)
		for _, part := range slices.Concat(arguments(node), flags(node)) {
			lines = append(lines, command+part)
		}
	}
	for _, name := range experiments.Names() {
		lines = append(lines, "litepace bench "+name)
	}
	for _, preset := range target.Presets() {
		lines = append(lines, "litepace bench --target="+preset.Name)
	}
	slices.Sort(lines)
	return lines
}

func arguments(node *kong.Node) (parts []string) {
	for i, arg := range node.Positional {
		parts = append(parts, forms(arg, "ARG"+string(rune('1'+i)))...)
	}
	return parts
}

func flags(node *kong.Node) (parts []string) {
	for _, f := range node.Flags {
		parts = append(parts, forms(f.Value, "--"+f.Name)...)
		for _, alias := range f.Aliases {
			parts = append(parts, " --"+alias)
		}
		if f.Short != 0 {
			parts = append(parts, " -"+string(f.Short))
		}
		for _, name := range f.Envs {
			parts = append(parts, " $"+name)
		}
	}
	return parts
}

func forms(v *kong.Value, name string) []string {
	parts := []string{" " + name}
	if v.Flag != nil && !v.IsBool() {
		parts = append(parts, " "+name+"=VALUE")
	}
	if v.IsCumulative() {
		parts = append(parts, " "+name+"...")
	}
	if v.Enum != "" {
		for _, choice := range v.EnumSlice() {
			parts = append(parts, " "+name+"="+choice)
		}
	}
	if v.Required {
		parts = append(parts, needs+name)
	}
	return parts
}
