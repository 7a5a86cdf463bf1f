//go:build e2e

package shipping

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestInstall(t *testing.T) {
	home := filepath.Join(t.TempDir(), "my home")
	source := shell{t: t, dir: checkout(t)}
	stale := filepath.Join(home, ".local/libexec/litepace/litepace-worker-retired")
	writeFile(t, stale, nil)

	source.run("make", "install", "PREFIX="+filepath.Join(home, ".local"))
	wantWorkingTool(t, filepath.Join(home, ".local"))

	source.run("make", "uninstall", "DESTDIR="+home, "PREFIX=/.local")
	must(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s is left", path)
		}
		return err
	}))
}

func TestDist(t *testing.T) {
	dir := t.TempDir()
	shell{t: t, dir: checkout(t)}.run("make", "dist", "DIST="+dir)
	archives, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil || len(archives) != 1 {
		t.Fatalf("make dist made %q: %v", archives, err)
	}
	elsewhere := shell{t: t, dir: t.TempDir()}
	elsewhere.run("tar", "-xzf", archives[0])
	name := strings.TrimSuffix(filepath.Base(archives[0]), ".tar.gz")
	prefix := filepath.Join(elsewhere.dir, name)
	wantWorkingTool(t, prefix)

	if version := strings.Fields(elsewhere.run(filepath.Join(prefix, "bin/litepace"), "--version")); !strings.HasPrefix(name, "litepace-"+version[1]+"-") {
		t.Errorf("%s says that it is %q", name, version)
	}
	licenses, err := os.ReadFile(filepath.Join(prefix, "THIRD-PARTY-LICENSES"))
	if err != nil || !strings.Contains(string(licenses), "==> github.com/ncruces/go-sqlite3 <==\n\nMIT License") {
		t.Errorf("the driver's license is missing: %v", err)
	}
}

// wantWorkingTool wants every executable in its place, and runs a benchmark
// through one more link, in an empty directory and with nothing on the PATH.
func wantWorkingTool(t *testing.T, prefix string) {
	if got, want := names(t, filepath.Join(prefix, "libexec/litepace")), names(t, "../../tool/cmd"); !slices.Equal(got, want) {
		t.Errorf("installed %q, want %q", got, want)
	}
	user := shell{t, t.TempDir(), []string{"PATH="}}
	link := filepath.Join(t.TempDir(), "lp")
	must(t, os.Symlink(filepath.Join(prefix, "bin/litepace"), link))
	user.run(link, "bench", "server", "--quick", "--case=lookup", "--rounds=1", "--duration=10ms")

	data, err := os.ReadFile(filepath.Join(user.dir, "litepace-results/results.json"))
	must(t, err)
	var run struct {
		Cases []struct {
			Targets []struct{ Name, Status, Reason string }
		}
	}
	must(t, json.Unmarshal(data, &run))
	for _, target := range run.Cases[0].Targets {
		if target.Status != "measured" {
			t.Errorf("%s is %s: %s", target.Name, target.Status, target.Reason)
		}
	}
}

func names(t *testing.T, dir string) (list []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return list
}
