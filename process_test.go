package litepace_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/writer"
)

const childVariable = "LITEPACE_TEST_CHILD"

func TestMain(m *testing.M) {
	if path := os.Getenv(childVariable); path != "" {
		serveCommands(path)
		return
	}
	os.Exit(m.Run())
}

// withoutGroupAge keeps a slow machine from splitting the group that a test has arranged.
func withoutGroupAge(t testing.TB) {
	age := writer.MaxGroupAge
	writer.MaxGroupAge = time.Hour
	t.Cleanup(func() { writer.MaxGroupAge = age })
}

// serveCommands is another process: it answers each line of input with a line, until the input ends.
func serveCommands(path string) {
	ctx := context.Background()
	var db *DB
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var err error
		switch command, query, _ := strings.Cut(lines.Text(), " "); command {
		case "open":
			db, err = litepace.Open(ctx, path, litepace.Options{BusyTimeout: patience})
		case "exec":
			_, err = db.Exec(ctx, query)
		case "hold": // answers while it has the write lock, and again after its commit
			err = db.Write(ctx, func(ctx context.Context, tx *Tx) error {
				_, err := tx.Exec(ctx, query)
				fmt.Println(err)
				lines.Scan()
				return err
			})
		case "read":
			_, err = litepace.Get[int](ctx, db, query)
		case "read-forever":
			for range 4 {
				go func() {
					for errorOf(litepace.Get[int](ctx, db, query)) == nil {
						continue
					}
					os.Exit(1)
				}()
			}
		}
		fmt.Println(err)
	}
}

type child struct {
	t       testing.TB
	process *os.Process
	input   io.WriteCloser
	output  *bufio.Scanner
}

func startChild(t testing.TB, path string) *child {
	cmd := osexec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), childVariable+"="+path)
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return &child{t, cmd.Process, input, bufio.NewScanner(output)}
}

func (c *child) send(command string) {
	c.t.Helper()
	must(c.t, errorOf(fmt.Fprintln(c.input, command)))
}

func (c *child) expectSuccess() {
	c.t.Helper()
	c.output.Scan()
	equal(c.t, c.output.Text(), "<nil>")
}

func (c *child) do(commands ...string) {
	c.t.Helper()
	for _, command := range commands {
		c.send(command)
		c.expectSuccess()
	}
}

func TestEightProcessesOpenOneNewFile(t *testing.T) {
	path := tempPath(t)
	var children []*child
	for range 8 {
		children = append(children, startChild(t, path))
	}
	for _, c := range children {
		c.do("ready")
	}
	for _, c := range children {
		c.send("open")
	}
	for _, c := range children {
		c.expectSuccess()
		c.do("exec CREATE TABLE IF NOT EXISTS t(n); INSERT INTO t VALUES (1)")
	}
	equal(t, get[int](t, openAt(t, path, litepace.Options{}, ""), "SELECT count(*) FROM t"), 8)
}

func TestReadThenWriteWaitsForAnotherProcess(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{BusyTimeout: patience}, items)
	other := startChild(t, path)
	other.do("open", "hold INSERT INTO items(name) VALUES ('theirs')")
	wait := start(writes(db, func(ctx context.Context, tx *Tx) error {
		seen, err := litepace.Get[string](ctx, tx, "SELECT name FROM items")
		if err != nil {
			return err
		}
		return errorOf(tx.Exec(ctx, "INSERT INTO items(name) VALUES (?)", "after-"+seen))
	}))
	time.Sleep(50 * time.Millisecond)
	other.do("commit")
	must(t, wait())
	equal(t, names(t, db), "after-theirs theirs")
}

func TestAnotherProcessHoldsTheLockTooLong(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{BusyTimeout: 300 * time.Millisecond}, items)
	other := startChild(t, path)
	other.do("open", "hold INSERT INTO items(name) VALUES ('theirs')")

	err := inserts(db, "busy")()
	is(t, err, litepace.ErrBusy)
	mentions(t, err, "another process")

	// Cancelled during BEGIN.
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	is(t, errorOf(db.Exec(ctx, "INSERT INTO items(name) VALUES ('cancelled')")), context.DeadlineExceeded)

	other.do("commit")
	must(t, inserts(db, "ours")())
	equal(t, names(t, db), "ours theirs")
}

func TestReadsSeeAnotherProcessAtOnce(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path, litepace.Options{Readers: 1}, "CREATE TABLE t(n); INSERT INTO t VALUES (0)")
	other := startChild(t, path)
	other.do("open")
	for want := 1; want <= 300; want++ {
		other.do("exec UPDATE t SET n = n + 1")
		equal(t, get[int](t, db, "SELECT n FROM t"), want)
	}
}

func TestAcknowledgedWritesSurviveAKill(t *testing.T) {
	path := tempPath(t)
	other := startChild(t, path)
	other.do("open", "exec "+items)
	for range 20 {
		other.do("exec INSERT INTO items(name) VALUES (hex(randomblob(3000)))")
	}
	other.do("hold INSERT INTO items(name) VALUES ('uncommitted')")
	must(t, other.process.Kill())

	db := openAt(t, path, litepace.Options{}, "INSERT INTO items(name) VALUES ('later')")
	equal(t, get[int](t, db, "SELECT count(*) FROM items"), 21)
	equal(t, get[string](t, db, "PRAGMA integrity_check"), "ok")
}
