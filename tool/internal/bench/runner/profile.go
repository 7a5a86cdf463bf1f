package runner

import (
	"os"
	"regexp"
	"strings"

	"github.com/google/pprof/profile"
)

// profileShares reads a CPU profile, and returns the fraction of it that each owner
// took: a module, database/sql, C code, system calls, or a part of Go's runtime.
func profileShares(path string) (map[string]float64, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := profile.ParseData(data)
	if err != nil {
		return nil, err
	}
	shares, total := map[string]float64{}, 0.0
	for _, sample := range parsed.Sample {
		var stack []string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				stack = append(stack, line.Function.Name)
			}
		}
		shares[owner(stack)] += float64(sample.Value[0])
		total += float64(sample.Value[0])
	}
	for name := range shares {
		shares[name] /= total
	}
	return shares, nil
}

// library matches the repository in a function's name, or database/sql.
var library = regexp.MustCompile(`^(?:github\.com/([^/]+/[^/.]+)|([\w-]+\.[a-z]+/[^/.]+)|(database/sql))`)

// owner goes from the innermost frame outwards, so a library is charged for
// the allocation and formatting that it asks of the standard library.
func owner(stack []string) string {
	for _, function := range stack {
		switch {
		case function == "runtime.cgocall":
			return "C code"
		case function == "runtime.gcBgMarkWorker", function == "runtime.bgsweep":
			return "garbage collector"
		case strings.HasPrefix(function, "syscall."), strings.HasPrefix(function, "golang.org/x/sys/"):
			return "system calls"
		case strings.HasPrefix(function, "github.com/litepace/litepace/tool/"), strings.HasPrefix(function, "main."):
			if !strings.Contains(function, "/internal/models.") {
				return "benchmark"
			}
			return "generated models"
		}
		if match := library.FindStringSubmatch(function); match != nil {
			return strings.Join(match[1:], "")
		}
	}
	return "Go scheduler"
}
