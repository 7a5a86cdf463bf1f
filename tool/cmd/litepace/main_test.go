package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
)

// binDir holds the command, its workers and the faulty worker.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "litepace-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	build := exec.Command("go", "build", "-o", binDir, "../...", "./testdata/faulty-worker")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}

// user runs an installation of the command in an empty directory.
type user struct {
	*testing.T
	bin, dir string
	env      []string
}

func newUser(t *testing.T) *user {
	// Characters that mean something in a URI must mean nothing in a path.
	u := &user{T: t, bin: binDir, dir: filepath.Join(t.TempDir(), "my data #1?%41")}
	u.must(os.Mkdir(u.dir, 0o777))
	return u
}

// withOnlyWorker installs the command with one executable as its only worker.
func (u *user) withOnlyWorker(executable, driver string) *user {
	u.bin = u.TempDir()
	u.must(os.Link(filepath.Join(binDir, "litepace"), filepath.Join(u.bin, "litepace")))
	u.must(os.Link(filepath.Join(binDir, executable), filepath.Join(u.bin, "litepace-worker-"+driver)))
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, text string) {
	u.must(os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o666))
}

func (u *user) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.Context(), 2*time.Minute)
	u.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(u.bin, "litepace"), append([]string{"bench"}, args...)...)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), u.env...)
	return cmd
}

// bench runs `litepace bench`, which must exit as said and leave no databases behind.
func (u *user) bench(wantSuccess bool, args ...string) (stdout, stderr string) {
	u.Helper()
	var out, errOut bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); (err == nil) != wantSuccess {
		u.Fatalf("bench %q: %v\n%s%s", args, err, &out, &errOut)
	}
	u.wantNoScratch()
	return out.String(), errOut.String()
}

func (u *user) wantNoScratch() {
	u.Helper()
	entries, _ := os.ReadDir(filepath.Join(u.dir, "litepace-results")) // absent after an early error
	for _, entry := range entries {
		if entry.IsDir() {
			u.Errorf("%s was left behind", entry.Name())
		}
	}
}

func (u *user) results() *results.Run {
	u.Helper()
	run, err := results.Read(filepath.Join(u.dir, "litepace-results", "results.json"))
	u.must(err)
	return run
}

func (u *user) wantText(got string, wants ...string) {
	u.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			u.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
