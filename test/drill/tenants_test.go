//go:build e2e && unix

package drill

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

func (w *world) customers(machine, command string, args ...string) *process {
	w.Helper()
	line := append([]string{filepath.Join(binDir, "customers"), command, w.path(machine)}, args...)
	return w.supervise(w.db(machine), []string{"--lease", shortLease().String()}, line...)
}

// There are many more tenants than fit in the budget, so most are closed when their machine dies.
func TestTenantsComeBackAfterAFailover(t *testing.T) {
	w := newWorld(t)
	w.directory = true
	kept := []string{"Acme", "acme", "con", "z@example.com"}
	for i := range size(20, 200) {
		kept = append(kept, fmt.Sprintf("t%03d", i))
	}
	primary := w.customers("a", "fill", append([]string{"gone", "zz"}, kept...)...)
	primary.logs("filled")
	standby := w.customers("b", "list")
	standby.logs("standing by")
	primary.kill()

	var want []string
	for _, name := range slices.Sorted(slices.Values(kept)) {
		want = append(want, name+"["+name+"]")
	}
	standby.exits(0, fmt.Sprint("holds ", append(want, "zz[again]")))
}

func TestALiveQuerySeesAFollowersCommits(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1, "--sync-interval", "50ms")
	primary.commit(1)
	w.follow("f")
	watcher := w.start(filepath.Join(binDir, "customers"), "watch", w.db("f"), "SELECT id || '' FROM entries ORDER BY id")
	watcher.logs("yielded [1]")
	primary.commit(2)
	watcher.logs("yielded [1 2]")
	primary.stop()
	w.run("b").serves().commit(3)
	watcher.logs("yielded [1 2 3]")
}
