package integration

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"
	_ "modernc.org/sqlite"

	"github.com/litepace/litepace/counter"
)

func TestMain(m *testing.M) {
	if driver := os.Getenv("PEER_DRIVER"); driver != "" {
		actAsShell(driver, os.Args[1])
		return
	}
	os.Exit(m.Run())
}

// actAsShell runs each line of its input, and prints the one value that it may return.
// The parameter :due is a time.Time, and so is printed in a fixed form.
func actAsShell(driver, path string) {
	std, err := sql.Open(driver, path)
	if err != nil {
		log.Fatal(err)
	}
	defer std.Close()
	std.SetMaxOpenConns(1)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var answer any
		switch err := std.QueryRow(lines.Text(), sql.Named("due", due)).Scan(&answer); {
		case errors.Is(err, sql.ErrNoRows):
		case err != nil:
			log.Fatal(err)
		default:
			if at, ok := answer.(time.Time); ok {
				answer = at.UTC().Format("2006-01-02 15:04:05.000000000Z")
			}
			fmt.Println(answer)
		}
	}
}

// peer is another SQLite build in another process.
type peer struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Scanner
}

func startPeer(t *testing.T, driver, path string) *peer {
	cmd := exec.CommandContext(t.Context(), "sqlite3", "-init", os.DevNull, "-bail", "-cmd", `.parameter set :due "'2030-01-02T10:04:05.000000006Z'"`, path)
	if driver != "" {
		cmd = exec.CommandContext(t.Context(), os.Args[0], path)
		cmd.Env = append(os.Environ(), "PEER_DRIVER="+driver)
	}
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	p := &peer{t, cmd, in, bufio.NewScanner(out)}
	p.ask("PRAGMA busy_timeout = 30000")
	return p
}

// ask runs statements of which only the last has a result.
func (p *peer) ask(statements ...string) string {
	p.t.Helper()
	must(p.t, errorOf(fmt.Fprintln(p.in, strings.Join(statements, ";\n")+";")))
	if !p.out.Scan() {
		p.t.Fatal("the peer ended at", statements)
	}
	return p.out.Text()
}

func (p *peer) stop() {
	must(p.t, p.in.Close())
	must(p.t, p.cmd.Wait())
}

func TestFilesPassBothWays(t *testing.T) {
	for name, driver := range map[string]string{"mattn": "sqlite3", "modernc": "sqlite"} {
		t.Run(name, func(t *testing.T) { passBothWays(t, driver) })
	}
}

// passBothWays shares a file with a process that uses driver, or without one the sqlite3 shell.
func passBothWays(t *testing.T, driver string) {
	path, ctx := filepath.Join(t.TempDir(), "shared.db"), t.Context()
	other := startPeer(t, driver, path)
	other.ask("CREATE TABLE log(id INTEGER PRIMARY KEY, at DATETIME, data)", "INSERT INTO log VALUES (1, :due, x'00ff')", "SELECT 1")
	other.stop()

	db := openAt(t, path)
	equal(t, get[time.Time](t, db, "SELECT at FROM log WHERE data = x'00ff'"), due)
	total, err := counter.New(ctx, db, "log")
	must(t, err)

	// Each sees the other's latest commit, also across checkpoints.
	other = startPeer(t, driver, path)
	for id := 2; id < 200; id += 2 {
		must(t, errorOf(db.Exec(ctx, "INSERT INTO log VALUES (?, ?, randomblob(200000))", id, due)))
		equal(t, other.ask("SELECT max(id) FROM log"), fmt.Sprint(id))
		equal(t, get[int](t, db, "SELECT max(id) FROM log"), id)
		other.ask(fmt.Sprintf("REPLACE INTO log(id) VALUES (1), (%d)", id+1), "SELECT 1")
		equal(t, get[int](t, db, "SELECT max(id) FROM log"), id+1)
	}
	counted, err := total.Count(ctx, db)
	must(t, err)
	equal(t, counted, 199)

	// The peer's lock holds our writer up, and our Close leaves its WAL alone.
	other.ask("BEGIN IMMEDIATE", "UPDATE log SET data = 'theirs' WHERE id = 1", "SELECT 1")
	written := make(chan error)
	go func() { written <- errorOf(db.Exec(ctx, "UPDATE log SET data = data || ', ours' WHERE id = 1")) }()
	other.ask("COMMIT", "SELECT 1")
	must(t, <-written)
	must(t, db.Close())
	equal(t, other.ask("SELECT data FROM log WHERE id = 1"), "theirs, ours")
	equal(t, other.ask("SELECT at FROM log WHERE id = 2"), "2030-01-02 10:04:05.000000006Z")
	equal(t, other.ask("SELECT datetime(at) FROM log WHERE id = 2"), "2030-01-02 10:04:05")
	equal(t, other.ask("PRAGMA integrity_check"), "ok")

	// The WAL of a peer that was killed is recovered.
	other.ask("DELETE FROM log WHERE id > 10", "SELECT 1")
	must(t, other.cmd.Process.Kill())
	_ = other.cmd.Wait()
	equal(t, get[int](t, openAt(t, path), "SELECT count(*) FROM log"), 10)
}
