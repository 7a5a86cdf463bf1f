//go:build e2e

package shipping

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const library = "github.com/litepace/litepace"

func checkout(t *testing.T) string {
	dir, err := filepath.Abs("../..")
	must(t, err)
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path string, data []byte) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, data, 0o666))
}

// shell runs commands in a directory, with some more environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

// run returns what the command printed on its standard output. It must succeed.
func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append(os.Environ(), s.env...), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%s%s", name, args, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}
