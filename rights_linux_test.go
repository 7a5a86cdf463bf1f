package litepace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/litepace/litepace"
)

func TestReadOnlyNeedsNoRightToWrite(t *testing.T) {
	dir, err := os.MkdirTemp("", "rights") //nolint:usetesting // others may not enter that one
	must(t, err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "test.db")
	read := func() (n int, err error) {
		files, _ := filepath.Glob(path + "*")
		for _, file := range append(files, dir) {
			must(t, os.Chmod(file, 0o555))
			defer os.Chmod(file, 0o755) //nolint:errcheck // the next step would fail
		}
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		const nobody = 65534
		_ = syscall.Setfsuid(nobody)         // only root needs it
		defer syscall.Setfsuid(os.Geteuid()) //nolint:errcheck // it cannot fail
		db, err := litepace.Open(t.Context(), path, litepace.Options{Mode: litepace.ReadOnly, Readers: 1})
		if err != nil {
			return 0, err
		}
		defer db.Close()
		return litepace.Get[int](t.Context(), db, "SELECT count(*) FROM items")
	}
	writer := openAt(t, path, litepace.Options{}, items)
	must(t, inserts(writer, "a")())
	equal(t, fmt.Sprint(read()), "1 <nil>")
	must(t, writer.Close())
	mentions(t, errorOf(read()), "Immutable")
}

// Another process that could lock the file would take itself for its last user, and delete the WAL.
func TestReadingTheFileDoesNotDropItsLock(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{}, items)
	must(t, errorOf(os.ReadFile(path)))
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	const ofdGetLock = 36
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: 0x40000002, Len: 510}
	must(t, syscall.FcntlFlock(file.Fd(), ofdGetLock, &lock))
	equal(t, lock.Type, syscall.F_RDLCK)
	must(t, db.Close())
	is(t, errorOf(os.Stat(path+"-wal")), os.ErrNotExist)
}
