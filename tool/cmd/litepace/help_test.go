package main

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// inShell runs a script with the command on the PATH, and returns all that it printed.
func (u *user) inShell(shell, script string) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), shell, "-c", script)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), "PATH="+u.bin+":"+os.Getenv("PATH"), "HOME="+u.TempDir())
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s -c %q: %v\n%s", shell, script, err, output)
	}
	return string(output)
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	u := newUser(t)
	for _, command := range newParser(t.Context()).Model.Leaves(true) {
		found := false
		for line := range strings.Lines(u.run(0, command.Name, "--help")) {
			typed, isExample := strings.CutPrefix(strings.TrimSpace(line), "litepace ")
			if !isExample {
				continue
			}
			found = true
			typed, _, _ = strings.Cut(typed, " >")
			args := strings.Split(strings.TrimSpace(u.inShell("sh", `printf '%s\n' `+typed)), "\n")
			if _, err := newParser(t.Context()).Parse(args); err != nil {
				t.Errorf("litepace %s: %v", typed, err)
			}
		}
		if !found {
			t.Errorf("%s has no examples: give it a Help method", command.Name)
		}
	}
}

func TestVersion(t *testing.T) {
	u := newUser(t)
	u.wantText(u.run(0, "--version"), "litepace devel ("+runtime.Version())
}
