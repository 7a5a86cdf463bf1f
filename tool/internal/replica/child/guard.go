// Package child runs the application so that it cannot outlive its supervisor or its lease.
//
// The application joins the process group of a guard: a second, idle litepace process that
// reads deadlines from a pipe. When the pipe closes or a deadline passes, the guard kills the
// group, itself included. That works when the supervisor is killed or paused, and reaches
// processes that the application started. The guard also keeps the sites locked until then.
package child

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/lease"
)

// GuardCommand is the argument with which the executable must call [Guard].
const GuardCommand = "guard"

// dismissed, in place of a deadline, lets the guard go without killing.
const dismissed lease.Instant = 0

// Guard is the whole life of the guard process.
func Guard() error {
	if syscall.Getpgrp() != os.Getpid() {
		return errors.New("only litepace run starts a guard")
	}
	// Signals for the group are meant for the application.
	signal.Ignore(append(Forwarded, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)...)
	if _, err := os.Stdout.WriteString("\n"); err != nil {
		return err
	}
	deadlines := make(chan lease.Instant, 64)
	go func() {
		defer close(deadlines)
		var deadline lease.Instant
		for binary.Read(os.Stdin, binary.BigEndian, &deadline) == nil {
			deadlines <- deadline
		}
	}()
	for deadline, alive := lease.Instant(math.MaxInt64), true; alive && (lease.Now() < deadline || len(deadlines) > 0); {
		select {
		case deadline, alive = <-deadlines:
			if alive && deadline == dismissed {
				return nil
			}
		case <-time.After(deadline.Nap()):
		}
	}
	return syscall.Kill(0, syscall.SIGKILL)
}

// Group is a guard's process group.
type Group struct {
	guard     *exec.Cmd
	deadlines *os.File
	ready     io.Reader
	child     *exec.Cmd
	exited    chan struct{}
	terminal  bool
}

// NewGroup starts a guard, which holds the locks.
func NewGroup(locks []*os.File) (*Group, error) {
	guard := &exec.Cmd{
		Path: self(), Args: []string{os.Args[0], GuardCommand}, Stderr: os.Stderr, ExtraFiles: locks,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	in, deadlines, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	g := &Group{guard: guard, deadlines: deadlines, exited: make(chan struct{})}
	guard.Stdin = in
	if g.ready, err = guard.StdoutPipe(); err == nil {
		err = guard.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the guard: %w", err), deadlines.Close())
	}
	return g, nil
}

// KillAt moves the deadline.
func (g *Group) KillAt(deadline lease.Instant) {
	// One try that cannot block: a timeout could pass on a busy machine before the write began.
	// A guard that is dead or stopped leaves the deadline to the supervisor, which watches it too.
	if pipe, err := g.deadlines.SyscallConn(); err == nil {
		_ = pipe.Write(func(fd uintptr) bool {
			_, _ = syscall.Write(int(fd), binary.BigEndian.AppendUint64(nil, uint64(deadline)))
			return true
		})
	}
}
