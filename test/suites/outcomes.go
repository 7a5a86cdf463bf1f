package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

type driver string

const (
	onMattn driver = "mattn"
	onPure  driver = "the cgo-free engine"
	onC     driver = "the C engine"
)

// outcomes are those of the top-level tests, by name. One that never ended has not passed.
type outcomes map[string]outcome

type outcome struct {
	passed, skipped bool
	output          string
}

func (o outcomes) passes() (names []string) {
	for name, result := range o {
		if result.passed {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

var testFunction = regexp.MustCompile(`(?ms)^func (Test\w+)\(.*?^}`)

// irrelevant returns a pattern for the tests that say nothing about the driver.
func (w workspace) irrelevant() (string, error) {
	var names []string
	if w.ownTypes != "" {
		texts, err := w.testFiles(".")
		if err != nil {
			return "", err
		}
		ownTypes := regexp.MustCompile(w.ownTypes)
		for _, text := range texts {
			for _, test := range testFunction.FindAllStringSubmatch(text, -1) {
				if ownTypes.MatchString(test[0]) || !strings.Contains(test[0], `sql.Open("sqlite3"`) {
					names = append(names, test[1])
				}
			}
		}
	}
	return "^(" + strings.Join(names, "|") + ")$", nil
}

func (w workspace) test(d driver) (outcomes, error) {
	skip, err := w.irrelevant()
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(w.dir, "_scratch")
	if err != nil {
		return nil, err
	}
	args := []string{
		"test", "-json", "-count=1", "-vet=off", "-p=1", "-timeout=5m", "-skip", skip,
		"-tags=sqlite_fts5,sqlite_math_functions", "-ldflags=-X github.com/mattn/go-sqlite3.driverName=mattn",
	}
	for _, folder := range w.packages {
		args = append(args, "./"+folder)
	}
	report, failure := w.goCommand([]string{"SUITE_DRIVER=" + string(d), "TMPDIR=" + scratch}, args...)
	found := outcomes{}
	var loose strings.Builder
	for events := json.NewDecoder(bytes.NewReader(report)); events.More(); {
		var event struct{ Action, Package, Test, Output, FailedBuild string }
		if err := events.Decode(&event); err != nil {
			return nil, err
		}
		top, _, nested := strings.Cut(event.Test, "/")
		if len(w.packages) > 1 {
			top = event.Package[strings.LastIndexByte(event.Package, '/')+1:] + "." + top
		}
		switch {
		case event.FailedBuild != "":
			return nil, fmt.Errorf("%s does not build:\n%s", event.FailedBuild, &loose)
		case event.Test == "":
			loose.WriteString(event.Output)
		default:
			found[top] = outcome{event.Action == "pass" && !nested, event.Action == "skip" && !nested, found[top].output + event.Output}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no test ran on %s: %w%s", d, failure, &loose)
	}
	return found, nil
}
