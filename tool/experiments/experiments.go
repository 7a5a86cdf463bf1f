// Package experiments holds the built-in experiments. Each is an ordinary
// workload file in this directory.
package experiments

import (
	"embed"
	"fmt"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/workload"
)

//go:embed *.toml
var files embed.FS

// Published lists the experiments that repeat a published one.
func Published() []string { return []string{"server", "pragmas", "prepared", "http", "updates"} }

// Names lists all built-in experiments.
func Names() []string { return append(Published(), "everyday", "application", "speed", "scaling") }

// Load returns a built-in experiment, named in any letter case.
func Load(name string) (*workload.Workload, error) {
	path := strings.ToLower(name) + ".toml"
	file, err := files.Open(path)
	if err != nil {
		return nil, fmt.Errorf("unknown experiment %q; choose from %s, or name a .toml workload file",
			name, strings.Join(Names(), ", "))
	}
	defer file.Close()
	return workload.Parse(file, path)
}
