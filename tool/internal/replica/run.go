// Package replica keeps a database replicated with Litestream, and restores it.
//
// A supervisor stands by until it has the lease of each of its databases, makes each local file
// current, and only then starts the application. It stops in the opposite order. One goroutine
// makes those steps; it reacts to signals, to the application's end and to the end of a lease.
package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/child"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

// Config is what `litepace run` was told.
type Config struct {
	Pairs    []Pair
	Command  []string
	Lease    time.Duration
	Single   bool          // go on while the replica is unreachable
	Drain    time.Duration // between a signal to stop and passing it on
	Listen   string
	Schedule stream.Schedule
	Log      *slog.Logger
}

const (
	exitLeaseLost = 75  // EX_TEMPFAIL of sysexits.h: the supervisor should be started again
	exitNotFound  = 127 // as in a shell
)

const (
	lookEvery       = 200 * time.Millisecond
	lastSyncTimeout = time.Minute
	leftoverTimeout = 5 * time.Second
)

type supervisor struct {
	Config
	databases []*database
	role      atomic.Value
	signals   chan os.Signal
	renewed   chan struct{}
}

// Run supervises the command, and returns the status to exit with. It logs its errors.
func Run(config Config) int {
	if _, err := exec.LookPath(config.Command[0]); err != nil {
		config.Log.Error("cannot run the application", "error", err)
		return exitNotFound
	}
	s := &supervisor{Config: config, signals: make(chan os.Signal, 16), renewed: make(chan struct{}, 1)}
	s.role.Store(monitor.Standby)
	signal.Notify(s.signals, child.Forwarded...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed log must not cost the last sync

	status, err := s.run()
	if errors.Is(err, errStopped) {
		s.Log.Info("stopped before the application had started")
		return 0
	} else if err != nil {
		s.Log.Error("stopped", "error", err)
		if errors.Is(err, lease.ErrTaken) || errors.Is(err, lease.ErrExpired) {
			status = exitLeaseLost
		}
		status = cmp.Or(status, 1)
	}
	return status
}

var errStopped = errors.New("asked to stop")

func stops(sig os.Signal) bool {
	return sig == syscall.SIGTERM || sig == syscall.SIGINT || sig == syscall.SIGQUIT
}

// untilStopped runs step with a context that a signal to stop ends.
func (s *supervisor) untilStopped(step func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	done := make(chan error)
	go func() { done <- step(ctx) }()
	for {
		select {
		case err := <-done:
			return cmp.Or(context.Cause(ctx), err)
		case sig := <-s.signals:
			if stops(sig) {
				cancel(errStopped)
			}
		}
	}
}

func (s *supervisor) run() (status int, err error) {
	defer func() {
		for _, d := range s.databases {
			d.site.Close()
		}
	}()
	if err := s.untilStopped(s.open); err != nil {
		return 0, err
	}
	stopMonitor, err := monitor.Serve(s.Listen, s.status, s.Log)
	if err != nil {
		return 0, err
	}
	defer stopMonitor()
	if err = s.untilStopped(s.standBy); err == nil {
		status, err = s.lead()
	}
	s.role.Store(monitor.Stopping)
	return status, cmp.Or(err, s.each(func(d *database) error {
		ctx, cancel := context.WithTimeout(context.Background(), lastSyncTimeout)
		defer cancel()
		return d.stop(ctx)
	}))
}

func (s *supervisor) each(do func(*database) error) error {
	var all errgroup.Group
	for _, d := range s.databases {
		all.Go(func() error { return do(d) })
	}
	return all.Wait()
}

func (s *supervisor) open(ctx context.Context) error {
	for _, pair := range s.Pairs {
		d, err := openDatabase(ctx, pair, s.Log)
		if err != nil {
			return err
		}
		for _, other := range s.databases {
			if other.site.Path == d.site.Path || other.store.String() == d.store.String() {
				return fmt.Errorf("%s and %s need a file and a replica each", other.site.Path, d.site.Path)
			}
		}
		s.databases = append(s.databases, d)
	}
	// Everybody takes the locks and leases in one order, so nobody waits for another in a circle.
	slices.SortFunc(s.databases, func(a, b *database) int { return cmp.Compare(a.store.String(), b.store.String()) })
	return s.each(func(d *database) error {
		return d.prepare(ctx, lease.Candidate{Time: s.Lease, Single: s.Single, Renewed: s.renewed})
	})
}

func (s *supervisor) status() monitor.Status {
	status := monitor.Status{Role: s.role.Load().(monitor.Role)}
	for _, d := range s.databases {
		status.Databases = append(status.Databases, d.status())
	}
	return status
}

// standBy returns with every lease. It watches them all meanwhile, so that they run out together.
func (s *supervisor) standBy(ctx context.Context) error {
	for _, d := range s.databases {
		if err := d.waitForSite(ctx); err != nil {
			return err
		}
	}
	for announced := false; ; {
		var waiting *database
		for _, d := range s.databases {
			if d.holder != nil {
				if err := d.holder.Err(); err != nil {
					return err
				}
			} else if err := d.tryLease(ctx, waiting == nil); err != nil {
				return err
			} else if d.holder == nil && waiting == nil {
				waiting = d
			}
		}
		if waiting == nil {
			return nil
		}
		if owner := waiting.candidate.Record().Owner; owner != nil && !announced {
			waiting.log.Info("standing by", "primary", owner.Name)
			announced = true
		}
		if !lease.Sleep(ctx, min(lookEvery, s.Lease/10)) {
			return ctx.Err()
		}
	}
}

func (d *database) waitForSite(ctx context.Context) error {
	err := d.site.Lock()
	if errors.Is(err, site.ErrLocked) {
		d.log.Info("standing by for the litepace process that is using this file")
	}
	for errors.Is(err, site.ErrLocked) && lease.Sleep(ctx, 10*time.Millisecond) {
		err = d.site.Lock()
	}
	return err
}

// deadline is when the application must be dead.
func (s *supervisor) deadline() lease.Instant {
	first := slices.MinFunc(s.databases, func(a, b *database) int { return cmp.Compare(a.holder.Deadline(), b.holder.Deadline()) })
	return first.holder.Deadline()
}

// fault says why the application may not go on, if it may not.
func (s *supervisor) fault() error {
	for _, d := range s.databases {
		err := d.holder.Err()
		if err == nil && d.stream != nil {
			err = context.Cause(d.stream.Context())
		}
		if err != nil {
			return d.blame(err)
		}
	}
	return nil
}

// lead runs the application, and returns once all of its processes have ended.
func (s *supervisor) lead() (status int, err error) {
	s.role.Store(monitor.Starting)
	var locks []*os.File
	for _, d := range s.databases {
		locks = append(locks, d.site.LockFile())
	}
	group, err := child.NewGroup(locks)
	if err != nil {
		return 0, err
	}
	defer func() {
		patience := time.Now().Add(leftoverTimeout)
		group.Close(func() bool { return time.Now().Before(patience) && s.fault() == nil })
	}()
	err = s.untilStopped(func(ctx context.Context) error {
		return s.each(func(d *database) error { return d.takeOver(ctx, s.Schedule) })
	})
	if err != nil {
		return 0, err
	}
	group.KillAt(s.deadline())
	if err := s.fault(); err != nil {
		return 0, err
	}
	if err := group.Start(s.Command); err != nil {
		return 0, err
	}
	s.role.Store(monitor.Primary)
	s.Log.Info("started the application as the primary", "pid", group.PID())
	s.supervise(group)
	s.role.Store(monitor.Stopping)
	s.Log.Info("the application has ended", "status", group.Status())
	return group.Status(), s.fault()
}

func (s *supervisor) supervise(group *child.Group) {
	failed := make(chan struct{}, len(s.databases))
	for _, d := range s.databases {
		defer context.AfterFunc(d.stream.Context(), func() { failed <- struct{}{} })()
	}
	var drained, kill <-chan time.Time
	var held os.Signal
	for {
		select {
		case <-group.Exited():
			return
		case <-s.renewed:
			group.KillAt(s.deadline())
		case sig := <-s.signals:
			// The first signal to stop waits until the proxy has seen /primary fail.
			if stops(sig) && s.role.Swap(monitor.Stopping) == monitor.Primary {
				s.Log.Info("stopping the application", "signal", sig.String(), "after", s.Drain)
				held, drained = sig, time.After(s.Drain)
			} else {
				group.Signal(sig)
			}
		case <-drained:
			group.Signal(held)
		case <-failed:
			s.role.Store(monitor.Stopping)
			// Once another primary may be serving, there is no time to be polite.
			grace := min(time.Duration(s.deadline()-lease.Now()), leftoverTimeout)
			if fault := s.fault(); errors.Is(fault, lease.ErrTaken) || grace <= 0 {
				group.Kill()
			} else {
				group.Signal(syscall.SIGTERM)
				kill = time.After(grace)
			}
			s.Log.Error("stopping the application", "error", s.fault())
		case <-kill:
			group.Kill()
		}
	}
}
