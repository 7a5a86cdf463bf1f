package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Forwarded are the signals that the supervisor passes on.
var Forwarded = []os.Signal{
	syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH,
}

// Start runs the application with the supervisor's standard files.
func (g *Group) Start(command []string) error {
	if _, err := g.ready.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("the guard did not start: %w", err)
	}
	child := exec.Command(command[0], command[1:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.guard.Process.Pid}
	dieWithParent(child.SysProcAttr)
	// A process outside the foreground group is stopped when it reads the terminal.
	if foreground, err := unix.IoctlGetInt(0, unix.TIOCGPGRP); err == nil && foreground == syscall.Getpgrp() {
		child.SysProcAttr.Foreground, g.terminal = true, true
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // the parent whose death counts is this thread
		err := child.Start()
		if started <- err; err == nil {
			_ = child.Wait() // Status tells
			close(g.exited)
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	if g.child = child; g.terminal {
		signal.Ignore(syscall.SIGTTOU) // only now, or the application would inherit that
	}
	return nil
}

// PID is the application's process id.
func (g *Group) PID() int { return g.child.Process.Pid }

// Exited is closed once the application has ended.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// Status is the application's exit status, as a shell would give it.
func (g *Group) Status() int {
	status := g.child.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// Signal sends a signal to the application, if it still runs.
func (g *Group) Signal(sig os.Signal) { _ = g.child.Process.Signal(sig) }

// Kill kills the whole group. Its id cannot have been reused, since only Close reaps the guard.
func (g *Group) Kill() {
	_ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGKILL)
	if g.child != nil {
		g.Signal(syscall.SIGKILL) // it may have left the group
	}
}

// Close ends what the application left running, which has until patient says no to stop by itself.
func (g *Group) Close(patient func() bool) {
	group := -g.guard.Process.Pid
	if g.child == nil || !patient() {
		g.Kill()
	}
	_ = syscall.Kill(group, syscall.SIGTERM)
	g.KillAt(dismissed)
	_ = g.deadlines.Close()
	_ = g.guard.Wait() // it may have been killed
	for !errors.Is(syscall.Kill(group, 0), syscall.ESRCH) {
		if !patient() {
			_ = syscall.Kill(group, syscall.SIGKILL)
			break
		}
		_, _ = syscall.Wait4(group, nil, syscall.WNOHANG, nil) // as a container's first process, we inherit orphans
		time.Sleep(5 * time.Millisecond)
	}
	if g.terminal {
		_ = unix.IoctlSetPointerInt(0, unix.TIOCSPGRP, syscall.Getpgrp())
	}
}
