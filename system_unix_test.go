//go:build unix

package litepace_test

import (
	"errors"
	"flag"
	"os"
	osexec "os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

// The limit on file size makes writes fail partway, as a full disk does, and needs no privileges.
func TestWritesResumeAfterTheDiskWasFull(t *testing.T) {
	// The limit would also cut off the log of opened files that "go test" asks this process to keep.
	if flag.Lookup("test.testlogfile").Value.String() != "" {
		if output, err := osexec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{}, items)
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	makeRoom := func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
	defer makeRoom()
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))

	grow := execs(db, "INSERT INTO items(name) VALUES (hex(randomblob(20000)))")
	acknowledged := 0
	for grow() == nil {
		acknowledged++
	}
	errs := inOneGroup(t, db, inserts(db, "bystander"), grow)
	makeRoom()
	for _, err := range errs {
		is(t, err, litepace.ErrAborted)
		mentions(t, err, "file too large")
		equal(t, errors.Is(err, litepace.ErrCommitUnknown), false)
	}
	equal(t, get[int](t, openAt(t, copyFiles(t, path, "", "-wal"), litepace.Options{}, ""), "SELECT count(*) FROM items"), acknowledged)

	must(t, grow())
	equal(t, get[int](t, db, "SELECT count(*) FROM items"), acknowledged+1)
	equal(t, get[string](t, db, "PRAGMA integrity_check"), "ok")
}

func TestAnIdleDatabaseDoesNotWakeUp(t *testing.T) {
	db := open(t, items)
	names(t, db)
	switches := func() int64 {
		var usage syscall.Rusage
		must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Nvcsw
	}
	// A timer of a few milliseconds would cause hundreds. Earlier tests' garbage may cause some at first.
	eventually(t, "a quiet half second", func() bool {
		before := switches()
		time.Sleep(500 * time.Millisecond)
		return switches()-before < 30
	})
}

func TestJournalsHaveTheModeAndOwnerOfTheirDatabase(t *testing.T) {
	owner := os.Geteuid()
	if owner == 0 {
		owner = 12345
	}
	for _, mode := range []litepace.Mode{litepace.ReadWrite, litepace.ReadOnly} {
		for _, permissions := range []os.FileMode{0o600, 0o666} {
			path := tempPath(t)
			must(t, openAt(t, path, litepace.Options{}, items).Close())
			must(t, errors.Join(os.Chmod(path, permissions), os.Chown(path, owner, -1)))
			names(t, openAt(t, path, litepace.Options{Mode: mode}, ""))
			for _, suffix := range []string{"-wal", "-shm"} {
				info, err := os.Stat(path + suffix)
				must(t, err)
				equal(t, info.Mode(), permissions)
				equal(t, int(info.Sys().(*syscall.Stat_t).Uid), owner)
			}
		}
	}
}
