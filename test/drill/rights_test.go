//go:build e2e && unix

package drill

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// restrict gives a database a mode and, if the test may, another owner. It returns them as text.
func (w *world) restrict(path string, mode fs.FileMode) string {
	w.Helper()
	w.must(os.Chmod(path, mode))
	if os.Geteuid() == 0 {
		w.must(os.Chown(path, 1234, 5678))
	}
	info, err := os.Stat(path)
	w.must(err)
	return rightsOf(info)
}

func rightsOf(info fs.FileInfo) string {
	mode, stat := info.Mode().Perm(), info.Sys().(*syscall.Stat_t)
	if info.IsDir() && mode&0o111 == mode&0o444>>2 { // whoever may read may enter
		mode &^= 0o111
	}
	return fmt.Sprintf("%v %d:%d", mode, stat.Uid, stat.Gid)
}

// strays lists all that lies under the directories and has other rights.
func (w *world) strays(want string, dirs ...string) (strays []string) {
	for _, dir := range dirs {
		w.must(filepath.WalkDir(w.path(dir), func(path string, entry fs.DirEntry, err error) error {
			if path == w.path(dir) || err != nil {
				return err
			}
			fleeting := strings.HasSuffix(path, ".tmp") || strings.Contains(path, "lease.staged")
			if info, err := entry.Info(); err == nil && !fleeting && rightsOf(info) != want {
				strays = append(strays, path+" "+rightsOf(info))
			}
			return nil
		}))
	}
	return strays
}

func TestEveryFileFollowsTheDatabasesModeAndOwner(t *testing.T) {
	for _, mode := range []fs.FileMode{0o600, 0o660} {
		t.Run(fmt.Sprintf("%o", mode), func(t *testing.T) {
			w := newWorld(t)
			w.seed("a", 1)
			want := w.restrict(w.db("a"), mode)
			primary := w.run("a").serves()
			primary.commit(1)
			w.equal(w.strays(want, "a", "replica"), []string{})

			w.restore(w.db("restored")).exits(0)
			follower := w.litepace("follow", "--db", w.db("followed"), "--replica", w.replica)
			follower.logs("following")
			w.equal(w.strays(want, "restored", "followed"), []string{})

			// A file that is there decides, for its replacement and for the place where it is set aside.
			w.seed("old", 1)
			wantOld := w.restrict(w.db("old"), 0o640)
			w.must(os.WriteFile(w.db("old")+"-wal", nil, 0o644))
			w.restore(w.db("old"), "--force").exits(0)
			w.equal(len(w.setAside("old")), 1)
			w.equal(w.strays(wantOld, "old"), []string{})
		})
	}
}

func TestChangeOfModeIsFollowed(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1)
	follower := w.litepace("follow", "--db", w.db("followed"), "--replica", w.replica)
	follower.logs("following")
	want := w.restrict(w.db("a"), 0o600)
	w.restrict(w.db("followed"), 0o600)
	primary.commit(1)
	w.equal(w.strays(want, "a"), []string{})
	terms, err := os.Stat(w.path("replica", "terms"))
	w.must(err)
	w.equal(rightsOf(terms), want)
	follower.until("its files followed", func() bool { return len(w.strays(want, "followed")) == 0 })
}

// A bucket keeps the mode but no owner, so root restores for the owner of the directory.
func TestCopyFromABucketHasTheDatabasesMode(t *testing.T) {
	w := newS3World(t)
	primary := w.first(1)
	for i, mode := range []fs.FileMode{0o644, 0o600} {
		w.must(os.Chmod(w.db("a"), mode))
		primary.commit(int64(i))
		machine := fmt.Sprint("b", i)
		w.must(os.Mkdir(w.path(machine), 0o755))
		want := w.restrict(w.path(machine), mode|mode&0o444>>2)
		w.restore(w.db(machine)).exits(0)
		w.equal(w.strays(want, machine), []string{})
	}
}
