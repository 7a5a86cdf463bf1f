package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

// run runs any command, and returns all that it printed.
func (u *user) run(wantStatus int, args ...string) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), filepath.Join(u.bin, "litepace"), args...)
	cmd.Dir = u.dir
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantStatus {
		u.Fatalf("%q: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestReportsOfARealRun(t *testing.T) {
	u := newUser(t).withOnlyWorker("litepace-worker-mattn", "mattn")
	stdout, _ := u.bench(true, "server", "--case=lookup", "--rounds=1", "--duration=10ms")
	u.wantText(stdout, "litepace skipped")

	saved := map[string]string{}
	for _, name := range []string{resultsFile, reportFile} {
		text, err := os.ReadFile(filepath.Join(u.dir, "litepace-results", name))
		u.must(err)
		if bytes.Contains(text, []byte(filepath.Dir(u.bin))) {
			t.Errorf("%s names a directory of this machine", name)
		}
		saved[name] = string(text)
	}
	if u.run(0, "report", "litepace-results/results.json", "--format=html") != saved[reportFile] {
		t.Error("the HTML report is not the one that bench wrote")
	}
	for format, want := range map[string]string{
		"text": "server/lookup: ", "md": "### server/lookup", "csv": "\nserver,lookup,recipe,lookup,",
		"benchfmt": "\nBenchmarkLitepace/experiment=server/case=lookup/op=lookup/target=recipe-",
	} {
		u.wantText(u.run(0, "report", "litepace-results", "--format", format), want)
	}
	u.wantText(u.run(exitFailed, "report", "litepace-results", "--format=svg"), "nothing to chart")
	u.wantText(u.run(exitFailed, "report", "litepace-results/report.html"), "is not a results file")
}

func TestCompareAsAGate(t *testing.T) {
	u := newUser(t)
	for name, rate := range map[string]float64{"old.json": 100, "new.json": 80} {
		u.must(fake.Run(fake.Case("w", "c", fake.Target("a", rate))).Write(filepath.Join(u.dir, name)))
	}
	for flags, status := range map[string]int{"": 0, "--threshold=25": 0, "--threshold=10%": exitFailed, "--threshold=0": exitFailed} {
		u.wantText(u.run(status, append([]string{"compare", "old.json", "new.json"}, strings.Fields(flags)...)...), "-20.0%")
	}
	u.wantText(u.run(exitFailed, "compare", "old.json", "absent.json"), "absent.json: no such file")
}
