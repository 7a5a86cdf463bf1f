//go:build e2e && unix

package drill

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
)

// shell is a second process on the database, with C SQLite and its default settings.
type shell struct {
	in  io.Writer
	out *bufio.Scanner
}

func (w *world) shell(machine string) *shell {
	w.Helper()
	cmd := exec.Command("sqlite3", "-batch", w.db(machine))
	cmd.Env, cmd.SysProcAttr = environment(w.dir), orphanless()
	in, err := cmd.StdinPipe()
	w.must(err)
	out, err := cmd.StdoutPipe()
	w.must(err)
	cmd.Stderr = cmd.Stdout
	w.must(cmd.Start())
	w.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	})
	return &shell{in, bufio.NewScanner(out)}
}

// run runs one line of SQL, up to its first error.
func (s *shell) run(sql string) error {
	if _, err := fmt.Fprintf(s.in, "%s;\n.print end\n", strings.ReplaceAll(sql, "\n", " ")); err != nil {
		return err
	}
	var failure error
	for s.out.Scan() {
		if line := s.out.Text(); line == "end" {
			return failure
		} else if strings.Contains(strings.ToLower(line), "error") {
			failure = fmt.Errorf("%.60s: %s", sql, line)
		}
	}
	return io.ErrUnexpectedEOF
}

// repeat runs each step in a loop of its own, until stop is called.
func (w *world) repeat(steps ...func() error) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	var loops sync.WaitGroup
	for _, step := range steps {
		loops.Go(func() {
			for ctx.Err() == nil {
				if err := step(); err != nil {
					w.Error(err)
					return
				}
			}
		})
	}
	stop = func() { cancel(); loops.Wait() }
	w.Cleanup(stop)
	return stop
}
