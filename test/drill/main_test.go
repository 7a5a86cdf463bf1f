//go:build e2e && unix

package drill

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/litepace/litepace/internal/engine/testengine"
)

var full = flag.Bool("full", false, "run the drills at full size, one at a time, and print their figures")

// patience bounds waits for things that must happen. It is not a speed target.
var patience = 90 * time.Second

// binDir holds litepace, the drills' application and the example server.
var binDir = os.Getenv("DRILL_BIN")

func TestMain(m *testing.M) {
	flag.Parse()
	patience = size(patience, 5*time.Minute) // for the first upload of 1 GB
	if binDir == "" {
		binDir = scratchDir()
		defer os.RemoveAll(binDir)
		info, _ := debug.ReadBuildInfo()
		race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
		build("../../tool", fmt.Sprint("-race=", race), "./cmd/litepace")
		build(".", "-tags="+map[bool]string{true: "litepace_c,sqlite_fts5,sqlite_math_functions"}[testengine.C], "./testdata/app", "./testdata/customers", "github.com/litepace/litepace/examples/server")
	}
	defer s3.stop()
	m.Run()
	if *full {
		fmt.Print("\n", figures.String())
	}
}

func build(dir string, args ...string) {
	if output, err := exec.Command("go", append([]string{"-C", dir, "build", "-o", binDir}, args...)...).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
}

// scratchDir has a name that is short enough for sockets.
func scratchDir() string {
	dir, err := os.MkdirTemp("/tmp", "drill")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		panic(err)
	}
	return dir
}

// program finds what `make servers` has installed.
func program(name string) (string, error) {
	path, _ := filepath.Abs(filepath.Join("../../.tools/servers/bin", name))
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w; run `make servers`", err)
	}
	return path, nil
}

// size picks the short or the full form.
func size[T any](short, long T) T {
	if *full {
		return long
	}
	return short
}

var (
	figures   strings.Builder
	figuresMu sync.Mutex
)

func (w *world) figure(format string, args ...any) {
	figuresMu.Lock()
	defer figuresMu.Unlock()
	fmt.Fprintf(&figures, "%-32s %s\n", strings.TrimPrefix(w.Name(), "TestDrill"), fmt.Sprintf(format, args...))
}

// target holds a full drill to a figure. A short one shares its machine, so its times mean nothing.
func (w *world) target(met bool, what string) {
	w.Helper()
	if *full && !met {
		w.Error("missed the target:", what)
	}
}

// quantile returns the time that the fraction q of them do not exceed.
func quantile(times []time.Duration, q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return sorted[min(int(q*float64(len(sorted))), len(sorted)-1)].Round(time.Millisecond)
}
