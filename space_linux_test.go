//go:build (amd64 || arm64) && !asan

package litepace_test

import (
	"os"
	osexec "os/exec"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine/testengine"
)

// withAddressLimit reports whether this is the process that runs the test, under `ulimit -v` of 16 GiB.
func withAddressLimit(t *testing.T) bool {
	const variable = "LITEPACE_TEST_LIMITED"
	if os.Getenv(variable) != "" {
		must(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: 16 << 30, Max: 16 << 30}))
		return true
	}
	t.Setenv(variable, "1")
	if output, err := osexec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return false
}

const largeWork = "CREATE TABLE t(b); INSERT INTO t SELECT randomblob(1000) FROM generate_series(1, 6000); CREATE INDEX sorted ON t(b)"

func TestHundredsOfDatabasesOpenUnderAnAddressLimit(t *testing.T) {
	if !withAddressLimit(t) {
		return
	}
	synctest.Test(t, func(t *testing.T) { // where no connection goes idle, however slow the machine
		path := tempPath(t)
		var all []*DB
		for range 300 {
			all = append(all, openAt(t, path, litepace.Options{}, ""))
		}
		const huge = "SELECT length(hex(zeroblob(10000000)))"
		equal(t, get[int](t, all[0], huge), 20000000)
		last := all[len(all)-1]
		exec(t, last, largeWork)
		equal(t, get[int](t, last, "SELECT count(DISTINCT b || '') FROM t"), 6000)
		if !testengine.C {
			mentions(t, errorOf(litepace.Get[int](t.Context(), last, huge)), "ulimit -v")
		}
		equal(t, get[int](t, last, "SELECT count(*) FROM t"), 6000)
	})
}

func TestReservationsFallBackWhenOthersHaveTakenTheSpace(t *testing.T) {
	if !withAddressLimit(t) {
		return
	}
	var taken [][]byte
	for {
		part, err := syscall.Mmap(-1, 0, 100<<20, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		if err != nil {
			break
		}
		taken = append(taken, part)
	}
	for _, part := range taken[:5] { // less than the first connection asks for
		must(t, syscall.Munmap(part))
	}
	exec(t, open(t, items), "INSERT INTO items(name) VALUES ('a')")
}
