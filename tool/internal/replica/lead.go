package replica

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/child"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/primary"
)

// deadline is when the application must be dead.
func (s *supervisor) deadline() lease.Instant {
	first := lease.Instant(math.MaxInt64)
	for _, u := range s.units {
		if holder := u.lease(); holder != nil {
			first = min(first, holder.Deadline())
		}
	}
	return first
}

// fault says why the application may not go on, if it may not.
func (s *supervisor) fault() error {
	for _, u := range s.units {
		if err := u.failure(); err != nil {
			return err
		}
	}
	return nil
}

// lead runs the application, and returns once all of its processes have ended.
func (s *supervisor) lead() (status int, err error) {
	s.role.Store(monitor.Starting)
	var locks []*os.File
	for _, u := range s.units {
		locks = append(locks, u.home.LockFile())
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
		return s.each(func(u *unit) error {
			defer u.copies.Stop()
			return u.takeOver(ctx, primary.Config{Schedule: s.Schedule, MaxLag: s.MaxLag})
		})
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
	unresponsive := s.supervise(group)
	s.Log.Info("the application has ended", "status", group.Status())
	if s.role.Swap(monitor.Stopping) == monitor.Primary { // by itself
		ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
		defer cancel()
		for _, u := range s.units {
			u.primary.Tidy(ctx)
		}
	}
	return group.Status(), cmp.Or(s.fault(), unresponsive)
}

// supervise returns once the application has ended, with an error if that was because of the probe.
func (s *supervisor) supervise(group *child.Group) (unresponsive error) {
	failed, probed := make(chan struct{}, len(s.units)), make(chan error, 1)
	for _, u := range s.units {
		defer context.AfterFunc(u.primary.Context(), func() { failed <- struct{}{} })()
	}
	serving, stopServing := context.WithCancel(context.Background())
	defer stopServing()
	go s.watchFiles(serving, group)
	if s.Probe != "" {
		go func() { probed <- probe(serving, &http.Transport{DisableKeepAlives: true}, s.Probe, s.Lease, s.Log) }()
	}
	var drained, kill <-chan time.Time
	var killAt time.Time
	var held os.Signal
	pass := func(sig os.Signal, grace time.Duration) {
		if group.Signal(sig); grace > 0 && (kill == nil || time.Until(killAt) > grace) {
			kill, killAt = time.After(grace), time.Now().Add(grace)
		}
	}
	for {
		select {
		case <-group.Exited():
			return unresponsive
		case <-s.renewed:
			group.KillAt(s.deadline())
		case sig := <-s.signals:
			if !stops(sig) {
				group.Signal(sig)
			} else if stopServing(); s.role.Swap(monitor.Stopping) != monitor.Primary {
				pass(sig, s.KillAfter)
			} else { // the first signal to stop waits until the proxy has seen /primary fail
				s.Log.Info("stopping the application", "signal", sig.String(), "after", s.Drain)
				held, drained = sig, time.After(s.Drain)
			}
		case <-drained:
			pass(held, s.KillAfter)
		case err := <-probed:
			if err != nil && s.role.Swap(monitor.Stopping) == monitor.Primary {
				s.Log.Error("stopping the application", "error", err)
				unresponsive = err
				pass(syscall.SIGTERM, min(cmp.Or(s.KillAfter, leftoverTimeout), leftoverTimeout))
			}
		case <-failed:
			s.role.Store(monitor.Stopping)
			// Once another primary may be serving, there is no time to be polite.
			grace := min(time.Duration(s.deadline()-lease.Now()), leftoverTimeout)
			if fault := s.fault(); errors.Is(fault, lease.ErrTaken) || grace <= 0 {
				group.Kill()
			} else {
				pass(syscall.SIGTERM, grace)
			}
			s.Log.Error("stopping the application", "error", s.fault())
		case <-kill:
			s.Log.Warn("killing the application, which has not stopped in time")
			group.Kill()
		}
	}
}
