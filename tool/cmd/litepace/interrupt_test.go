//go:build unix

package main

import (
	"bytes"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// longRun soon has three workers, and then keeps them.
var longRun = []string{"server", "--quick", "--case=lookup", "--target=litepace,recipe,untuned", "--duration=1m"}

func TestCtrlCStopsWorkersAndCleansUp(t *testing.T) {
	u := newUser(t)
	var stderr bytes.Buffer
	cmd := u.command(longRun...)
	cmd.Stderr = &stderr
	workers := startWithWorkers(u, cmd)

	u.must(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)) // a terminal signals the whole group
	_ = cmd.Wait()

	if code := cmd.ProcessState.ExitCode(); code != exitInterrupted {
		t.Errorf("exit status %d", code)
	}
	u.wantText(stderr.String(), "litepace: interrupted\n")
	u.wantNoScratch()
	if slices.ContainsFunc(workers, isAlive) {
		t.Error("a worker is still running")
	}
}

func TestWorkersEndWithAKilledRunner(t *testing.T) {
	u := newUser(t)
	cmd := u.command(longRun...)
	workers := startWithWorkers(u, cmd)

	u.must(cmd.Process.Kill())
	_ = cmd.Wait()

	waitUntil(t, "the workers have ended", func() bool { return !slices.ContainsFunc(workers, isAlive) })
}

func startWithWorkers(u *user, cmd *exec.Cmd) (workers []*process.Process) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	u.must(cmd.Start())
	runner, err := process.NewProcess(int32(cmd.Process.Pid))
	u.must(err)
	waitUntil(u.T, "all three workers have started", func() bool {
		workers, _ = runner.Children() // fails while there are none
		return len(workers) == 3
	})
	return workers
}

func isAlive(p *process.Process) bool {
	status, err := p.Status()
	return err == nil && !slices.Contains(status, process.Zombie)
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
