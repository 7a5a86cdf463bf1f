// Command suites runs other projects' tests on mattn and on package stdlib, and compares the results.
// It works on copies in a temporary folder. The arguments choose among the suites.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

var (
	checkouts = flag.String("from", "", "a folder with copies of modules, each under its suite's name, to use in place of downloads")
	library   = flag.String("library", "..", "the folder of the library")
	verbose   = flag.Bool("v", false, "print the output of tests that fail")
)

func main() {
	flag.Parse()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Suite\tTests\tPass on mattn\tcgo-free\tC engine\tPass only on mattn")
	var failures []error
	for _, s := range suites {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.name) {
			continue
		}
		row, err := s.compare()
		if fmt.Fprintf(table, "%s\t%s\n", s.name, row); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	if err := errors.Join(append(failures, table.Flush())...); err != nil {
		log.Fatal(err)
	}
}

func (s suite) compare() (row string, err error) {
	dir, err := os.MkdirTemp("", "litepace-suite")
	if err != nil {
		return "not run", err
	}
	defer os.RemoveAll(dir)
	work := workspace{s, dir}
	if err := work.prepare(); err != nil {
		return "not run", err
	}
	results := map[driver]outcomes{}
	for _, d := range []driver{onMattn, onPure, onC} {
		log.Printf("%s on %s", s.name, d)
		if results[d], err = work.test(d); err != nil {
			return "not run", err
		}
	}
	// Some tests skip themselves, for want of a server or because the driver is too fast for them.
	for _, found := range results {
		for name, result := range found {
			if result.skipped {
				delete(results[onMattn], name)
				delete(results[onPure], name)
				delete(results[onC], name)
			}
		}
	}
	wanted := results[onMattn].passes()
	if len(wanted) == 0 {
		return "not run", errors.New("no test passes on mattn")
	}
	for name, result := range results[onMattn] {
		if *verbose && !result.passed {
			log.Printf("%s on %s:\n%s", name, onMattn, result.output)
		}
	}
	var differences []string
	for _, name := range wanted {
		for _, d := range []driver{onC, onPure} {
			if results[d][name].passed || d == onPure && s.needsC {
				continue
			}
			if differences = append(differences, name); *verbose {
				log.Printf("%s on %s:\n%s", name, d, results[d][name].output)
			}
			if !slices.Contains(s.differ, name) && (d == onC || !slices.Contains(s.differWithoutC, name)) {
				err = errors.Join(err, fmt.Errorf("%s fails on %s, and is not a known difference", name, d))
			}
		}
	}
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%s", len(results[onMattn]), len(wanted),
		len(results[onPure].passes()), len(results[onC].passes()), strings.Join(slices.Compact(differences), " ")), err
}
