//go:build e2e && unix

package drill

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// release is the first released commit, whose replicas have format 1.
const release = "ca1ce1b"

// buildRelease builds its litepace, and the drills' application on its library.
var buildRelease = sync.OnceValues(func() (dir string, err error) {
	dir = filepath.Join(binDir, release)
	const script = `set -e; mkdir -p "$2/src"; git -C ../.. archive "$1" | tar -x -C "$2/src"; cd "$2/src/tool"
		go build -o "$2" ./cmd/litepace "./$(find . -path '*/drill/testdata/app')"`
	if output, err := exec.Command("sh", "-c", script, "sh", release, dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return dir, nil
})

// released has what start starts be of that release.
func released[T any](w *world, start func() T) T {
	w.Helper()
	if exec.Command("git", "cat-file", "-e", release).Run() != nil {
		w.Skip("the repository's history is needed, to build the release", release)
	}
	var err error
	w.bin, err = buildRelease()
	w.must(err)
	defer func() { w.bin = "" }()
	return start()
}

func TestRollingUpgrade(t *testing.T) {
	onBothStores(t, func(w *world) {
		lease := []string{"--lease", shortLease().String()}
		old := released(w, func() *node { return w.first(1, lease...) })
		old.commit(1)
		early := mark()
		load := old.startLoad(1).progress(true)
		standby := w.standby("b", lease...)
		standby.logs(copyIsCurrent)
		oldStandby := released(w, func() *node { return w.standby("c", lease...) })

		oldStandby.signal(syscall.SIGSTOP)
		old.signal(syscall.SIGSTOP)
		standby.logs("took the lease")
		w.equal(old.serving(), false)
		standby.serves().commit(2)
		old.signal(syscall.SIGCONT)
		oldStandby.signal(syscall.SIGCONT)
		old.exits(leaseLost)
		oldStandby.logs("format 2")
		load.lostFrom(standby.entries())
		standby.stop()

		released(w, func() *node { return w.run("d") }).exits(1, "format 2", "upgrade it")
		released(w, func() *process { return w.restore(w.db("d")) }).exits(1, "format 2")
		w.equal(strings.Contains(oldStandby.log(), "took the lease"), false)
		w.equal(w.restored(allEntries, "--at", early), "1")
		load.lostFrom(w.restored(allEntries))
	})
}

func TestFilesOfTheReleaseGoOn(t *testing.T) {
	overlap(t)
	for name, end := range map[string]func(*process){"stopped": (*process).stop, "killed": (*process).kill} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			old := released(w, func() *node { return w.first(1, "--sync-interval", "1h") })
			old.commit(1)
			early := mark()
			released(w, func() *process { return w.follow("f") }).stop()
			old.do("exec", enter(2))
			end(old.process)

			primary := w.run("a", "--existing").serves()
			primary.commit(3)
			w.equal(w.restored(allEntries)+"/"+w.restored(allEntries, "--at", early), "1 2 3/1")
			w.follow("f")
			w.equal(w.read(w.db("f"), allEntries), "1 2 3")
			w.equal(len(w.setAside("a"))+len(w.setAside("f")), 0)
		})
	}
}

func TestApplicationOnTheReleasedLibrary(t *testing.T) {
	withDBAndDir(t, func(t *testing.T, directory bool) {
		w := newWorld(t)
		w.directory = directory
		w.seed("a", 1)
		var command []string
		primary := released(w, func() (n *node) { n, command = w.newNode("a"); return n })
		primary.process = w.supervise(w.db("a"), []string{"--max-lag", "10s", "--log-level", "debug"}, command...)
		stop := w.repeat(primary.serves().step("exec", churn))
		w.watchWAL("a", 2)
		stop()
		primary.replicated()
	})
}
