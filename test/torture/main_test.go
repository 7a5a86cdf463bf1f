//go:build linux

package torture

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

var (
	long = flag.Bool("long", false, "run the long forms")
	seed = flag.Uint64("seed", 1, "the seed of every random choice")
)

// patience is the busy timeout of tests that are not about it, so that a loaded machine cannot fail them.
const patience = 5 * time.Minute

// sized chooses between the short and the long form.
func sized[T any](short, full T) T {
	if *long {
		return full
	}
	return short
}

func newRandom(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

const roleVariable = "LITEPACE_TORTURE_ROLE"

// assignment is what a child process is to do.
type assignment struct {
	Role, Path string
	Seed       uint64
	Number     int // sets it apart from the other children
	Durability litepace.Durability
}

var roles = map[string]func(*litepace.DB, assignment) error{
	"history": recordHistories, "victim": writeUntilKilled, "stdlib victim": writeThroughStdlibUntilKilled,
}

func TestMain(m *testing.M) {
	if encoded := os.Getenv(roleVariable); encoded != "" {
		if err := actAsChild(encoded); err != nil {
			log.Fatal(err)
		}
		return
	}
	mountDisks()
	os.Exit(m.Run())
}

type child struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

func startChild(t *testing.T, a assignment) *child {
	a.Seed = *seed
	encoded, err := json.Marshal(a)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+string(encoded), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	return &child{cmd, input, bufio.NewReader(output)}
}

func actAsChild(encoded string) error {
	var a assignment
	if err := json.Unmarshal([]byte(encoded), &a); err != nil {
		return err
	}
	*seed = a.Seed
	db, err := openQuietly(a.Path, litepace.Options{Durability: a.Durability})
	if err != nil {
		return err
	}
	if err := roles[a.Role](db, a); err != nil {
		return err
	}
	return db.Close()
}

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "test.db") }

func openQuietly(path string, options litepace.Options) (*litepace.DB, error) {
	if options.BusyTimeout == 0 {
		options.BusyTimeout = patience
	}
	options.Logger = slog.New(slog.DiscardHandler)
	return litepace.Open(background, path, options)
}

func open(t *testing.T, path string, options litepace.Options, schema string) *litepace.DB {
	t.Helper()
	db, err := openQuietly(path, options)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	if schema != "" {
		must(t, errorOf(db.Exec(t.Context(), schema)))
	}
	return db
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func checkIntegrity(db *litepace.DB) error {
	verdict, err := litepace.Get[string](background, db, "PRAGMA integrity_check")
	if err == nil && verdict != "ok" {
		return fmt.Errorf("the integrity check says: %s", verdict)
	}
	return err
}

// tally counts what a test did.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

// newTally prints its counts when the test ends.
func newTally(t *testing.T) *tally {
	c := &tally{counts: map[string]int{}}
	t.Cleanup(func() {
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(c.counts)) {
			lines = append(lines, fmt.Sprintf("%12d  %s", c.counts[name], name))
		}
		t.Logf("with -seed %d:\n%s", *seed, strings.Join(lines, "\n"))
	})
	return c
}

func (c *tally) add(name string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[name] += n
}

func (c *tally) keepLargest(name string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[name] = max(c.counts[name], n)
}

// require fails a test that never reached the cases which it is there for.
func (c *tally) require(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if c.counts[name] == 0 {
			t.Errorf("there were no %s", name)
		}
	}
}
