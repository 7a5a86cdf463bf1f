//go:build e2e

package capture

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/superfly/ltx"
)

// fill takes the WAL past smallBytes, and leaves the database small.
var fill = strings.Repeat("UPDATE ballast SET bytes = printf('%.4000c', char(65 + abs(random() % 26))) || random();", 24)

const commit = "INSERT INTO entries VALUES (random())"

// fixture is a WAL whose writers and readers are other processes, on C SQLite.
type fixture struct {
	*testing.T
	*WAL
	other *shell
	log   bytes.Buffer
}

func newFixture(t *testing.T) *fixture {
	f, dir := &fixture{T: t}, t.TempDir()
	path := filepath.Join(dir, "app.db")
	f.other = f.shell(path)
	f.other.run(`PRAGMA journal_mode = wal; CREATE TABLE entries(n); CREATE TABLE ballast(bytes);
		INSERT INTO ballast SELECT zeroblob(4000) FROM generate_series(1, 50)`)
	var err error
	f.WAL, err = Open(t.Context(), path, Files(filepath.Join(dir, "files")), Start{}, slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	f.must(err)
	t.Cleanup(f.Close)
	f.capture()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

type shell struct {
	f   *fixture
	in  io.Writer
	out *bufio.Scanner
}

func (f *fixture) shell(path string) *shell {
	cmd := exec.CommandContext(f.Context(), "sqlite3", "-batch", "-bail", path)
	in, err := cmd.StdinPipe()
	f.must(err)
	out, err := cmd.StdoutPipe()
	f.must(err)
	cmd.Stderr = cmd.Stdout
	f.must(cmd.Start())
	f.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	s := &shell{f, in, bufio.NewScanner(out)}
	s.run("PRAGMA synchronous = off")
	return s
}

func (s *shell) run(sql string) (output string) {
	s.f.Helper()
	_, err := fmt.Fprintf(s.in, "%s;\n.print end\n", sql)
	s.f.must(err)
	for s.out.Scan() {
		if s.out.Text() == "end" {
			return output
		}
		output += s.out.Text() + "\n"
	}
	s.f.Fatalf("%.60s: %s", sql, output)
	return ""
}

func (f *fixture) capture() ltx.TXID {
	f.Helper()
	txid, err := f.Capture(f.Context())
	f.must(err)
	return txid
}

// restart does not wait out the rest that follows a setback.
func (f *fixture) restart(limit time.Duration) bool {
	f.Helper()
	f.setback.until = time.Time{}
	restarted, err := f.Restart(f.Context(), limit)
	f.must(err)
	return restarted
}

func (f *fixture) run() salts {
	f.Helper()
	now, err := f.index.read()
	f.must(err)
	return now.salts
}

// holdsAll fails unless the LTX files, applied in order, make the database as it is now.
func (f *fixture) holdsAll(files ...[]byte) {
	f.Helper()
	restored, err := os.Create(filepath.Join(f.TempDir(), "restored.db"))
	f.must(err)
	for _, content := range files {
		decoder := ltx.NewDecoder(bytes.NewReader(content))
		f.must(decoder.DecodeHeader())
		page, at := make([]byte, f.pageSize), ltx.PageHeader{}
		for err = decoder.DecodePage(&at, page); !errors.Is(err, io.EOF); err = decoder.DecodePage(&at, page) {
			f.must(err)
			_, err = restored.WriteAt(page, int64(at.Pgno-1)*int64(f.pageSize))
			f.must(err)
		}
		f.must(errors.Join(decoder.Close(), restored.Truncate(int64(decoder.Header().Commit)*int64(f.pageSize))))
	}
	f.must(restored.Close())
	const state = "PRAGMA integrity_check; SELECT count(*) FROM entries; SELECT hex(sha3_query('SELECT * FROM entries; SELECT * FROM ballast'))"
	if got, want := f.shell(restored.Name()).run(state), f.other.run(state); got != want {
		f.Fatalf("the copy has\n%sbut the database\n%s", got, want)
	}
}

// whole checks the captured files, and how many of them hold the whole database.
func (f *fixture) whole(snapshots int) {
	f.Helper()
	var files [][]byte
	for txid := range f.capture() {
		content, err := os.ReadFile(f.db.LTXPath(0, txid+1, txid+1))
		f.must(err)
		files = append(files, content)
	}
	f.holdsAll(files...)
	if got := strings.Count(f.log.String(), "snap=true"); got != snapshots {
		f.Fatalf("%d snapshots, want %d", got, snapshots)
	}
}

// A read lock of Litestream's own would keep the WAL from starting over.
func TestRestartCostsNoSnapshot(t *testing.T) {
	f := newFixture(t)
	for range 2 {
		f.other.run(fill)
		if before := f.run(); !f.restart(time.Minute) || f.run() == before {
			t.Fatal("the WAL did not start over")
		}
	}
	f.other.run(fill) // over all that Litestream would recognize its place by
	f.whole(1)
}

func TestNoCheckpointOfAnotherProcessLosesACommit(t *testing.T) {
	for _, mode := range []string{"PASSIVE", "FULL", "RESTART", "TRUNCATE"} {
		t.Run(mode, func(t *testing.T) {
			f := newFixture(t)
			checkpoint := "PRAGMA wal_checkpoint(" + mode + ");"
			for moves := range 3 { // after the second, the pin needs nothing from the WAL
				for range moves {
					f.must(f.Prepare(t.Context()))
				}
				f.other.run(checkpoint)
				f.capture()
				f.other.run(strings.Repeat(commit+";"+checkpoint, 3))
				f.whole(1)
			}
		})
	}
}

func TestAnyOrderOfSteps(t *testing.T) {
	f := newFixture(t)
	sql := func(sql string) func() { return func() { f.other.run(sql) } }
	prepare := func() { f.must(f.Prepare(t.Context())) }
	steps := []func(){
		sql(commit), sql(commit), sql(fill), sql("VACUUM"), sql("DELETE FROM entries"),
		sql("PRAGMA wal_checkpoint(PASSIVE)"), sql("PRAGMA wal_checkpoint(RESTART)"), sql("PRAGMA wal_checkpoint(TRUNCATE)"),
		sql("BEGIN; INSERT INTO ballast VALUES (zeroblob(3 << 20)); ROLLBACK"), // it spills into the WAL
		prepare, func() { prepare(); prepare() },
		func() { f.capture() },
		func() { f.restart(time.Minute) },
		func() {
			var snapshot bytes.Buffer
			_, err := f.Snapshot(t.Context(), &snapshot)
			f.must(err)
			f.holdsAll(snapshot.Bytes())
		},
	}
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 120 {
		steps[random.IntN(len(steps))]()
	}
	f.whole(1)
}

func TestWALStaysWhileCapturesFail(t *testing.T) {
	f := newFixture(t)
	obstacle := f.db.LTXPath(0, f.capture()+1, f.capture()+1) + ".tmp"
	f.must(os.MkdirAll(filepath.Join(obstacle, "full"), 0o700))
	before := f.run()
	f.other.run(fill)
	if _, err := f.Restart(t.Context(), time.Minute); err == nil || f.Prepare(t.Context()) == nil {
		t.Fatal("a failed capture is not reported")
	}
	if f.other.run("PRAGMA wal_checkpoint(TRUNCATE);" + commit); f.run() != before {
		t.Fatal("the WAL started over")
	}
	f.must(os.RemoveAll(obstacle))
	if !f.restart(time.Minute) {
		t.Fatal("the WAL did not start over")
	}
	f.whole(1)
}

func TestRestartGivesWayToALongTransaction(t *testing.T) {
	for name, begin := range map[string]string{"read": "BEGIN; SELECT count(*) FROM entries", "write": "BEGIN;" + commit} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.other.run(fill)
			long := f.shell(f.db.Path())
			long.run(begin)
			for range 2 { // the second comes after a setback
				if f.restart(20 * time.Millisecond) {
					t.Fatal("the WAL started over")
				}
			}
			long.run("COMMIT;" + commit) // with no busy timeout, so the gate must be open
			if !f.restart(time.Minute) {
				t.Fatal("the WAL did not start over")
			}
			f.whole(1)
		})
	}
}

func TestSnapshotIgnoresLaterCommits(t *testing.T) {
	f := newFixture(t)
	f.other.run(fill)
	f.must(errors.Join(f.Prepare(t.Context()), f.Prepare(t.Context())))
	pages, to := io.Pipe()
	go func() {
		_, err := f.Snapshot(context.Background(), to)
		to.CloseWithError(err)
	}()
	first := make([]byte, 1)
	_, err := pages.Read(first)
	f.must(err)
	f.other.run("CREATE TEMP TABLE kept AS SELECT * FROM ballast;" + fill + "PRAGMA wal_checkpoint(TRUNCATE)")
	if f.restart(time.Minute) {
		t.Error("the WAL started over")
	}
	rest, err := io.ReadAll(pages)
	f.must(err)
	f.other.run("UPDATE ballast SET bytes = (SELECT bytes FROM kept WHERE rowid = ballast.rowid)")
	f.holdsAll(append(first, rest...))
}

// Litestream would go on from the start of the new run, since the old one's last frame is intact.
func TestUnexpectedRestartCostsASnapshotAndNoCommit(t *testing.T) {
	f := newFixture(t)
	f.other.run(fill)
	f.capture()
	f.must(f.pin.Rollback())
	f.other.run(commit + "; PRAGMA wal_checkpoint(RESTART); UPDATE ballast SET bytes = 1 WHERE rowid = 1")
	f.whole(2)
}

func TestLargeCommitIsCopiedBeforeWritersAreHeld(t *testing.T) {
	f := newFixture(t)
	f.other.run(fmt.Sprintf("PRAGMA wal_autocheckpoint = 0; CREATE TABLE large AS SELECT zeroblob(%d); BEGIN IMMEDIATE", largeBytes))
	f.restart(0)
	now, err := f.index.read()
	if f.must(err); now.copied != now.frames {
		t.Fatalf("%d of %d frames are copied", now.copied, now.frames)
	}
	if f.other.run("COMMIT"); !f.restart(time.Minute) {
		t.Fatal("the WAL did not start over")
	}
	f.other.run(commit)
	f.whole(1)
}
