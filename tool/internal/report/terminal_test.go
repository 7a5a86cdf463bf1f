package report

import (
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/litepace/litepace/tool/internal/results"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func fixture(t *testing.T) *results.Run {
	t.Helper()
	run, err := results.Read("../results/testdata/results.json")
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestTerminalGolden(t *testing.T) {
	const golden = "testdata/terminal.txt"
	got := Terminal(fixture(t))
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Error(diff)
	}
}

func TestTerminalFitsLongNamesAndHidesFailedFigures(t *testing.T) {
	run := fixture(t)
	c := &run.Cases[0]
	c.Description = strings.Repeat("long ", 50)
	c.Targets[0].Name, c.Targets[0].Status, c.Targets[0].Reason = "broken", results.Failed, strings.Repeat("x", 300)
	c.Targets[2].Name = strings.Repeat("y", 40)

	got := Terminal(run)

	for line := range strings.SplitSeq(got, "\n") {
		if utf8.RuneCountInString(line) > terminalWidth || strings.Contains(line, "broken  ") {
			t.Errorf("bad line: %s", line)
		}
	}
	if !strings.Contains(got, "broken failed:") {
		t.Errorf("the failure is not named:\n%s", got)
	}
}
