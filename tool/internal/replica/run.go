// Package replica keeps databases replicated with Litestream, and restores them.
//
// A supervisor stands by until it has the lease of each of its replicas, makes each local file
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
	"github.com/litepace/litepace/tool/internal/replica/standby"
	"github.com/litepace/litepace/tool/internal/replica/upkeep"
)

// Config is what `litepace run` was told.
type Config struct {
	Pairs     []Pair
	Command   []string
	Lease     time.Duration
	Single    bool          // go on while the replica is unreachable
	Existing  bool          // refuse an empty replica
	Drain     time.Duration // between a signal to stop and passing it on
	KillAfter time.Duration // between passing it on and a kill; zero for never
	MaxLag    time.Duration
	Probe     string
	Listen    string
	Schedule  upkeep.Schedule
	Log       *slog.Logger
}

const (
	exitLeaseLost = 75  // EX_TEMPFAIL of sysexits.h: the supervisor should be started again
	exitNotFound  = 127 // as in a shell
)

const (
	lookEvery       = 200 * time.Millisecond
	lockEvery       = 10 * time.Millisecond
	tidyTimeout     = 5 * time.Second
	lastSyncTimeout = time.Minute
	leftoverTimeout = 5 * time.Second
)

type supervisor struct {
	Config
	units   []*unit
	role    atomic.Value
	signals chan os.Signal
	renewed chan struct{}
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
		if errors.Is(err, lease.ErrTaken) || errors.Is(err, lease.ErrExpired) || errors.Is(err, errUnresponsive) {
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
		for _, u := range s.units {
			u.close()
		}
	}()
	if err := s.untilStopped(s.open); err != nil {
		return 0, err
	}
	locked, err := s.lockSites()
	if err != nil {
		return 0, err
	}
	stopMonitor, err := monitor.Serve(s.Listen, !locked, s.status, s.Log)
	if err != nil {
		return 0, err
	}
	defer stopMonitor()
	if err = s.untilStopped(s.standBy); err == nil {
		status, err = s.lead()
	}
	s.role.Store(monitor.Stopping)
	return status, cmp.Or(err, s.each(func(u *unit) error {
		ctx, cancel := context.WithTimeout(context.Background(), lastSyncTimeout)
		defer cancel()
		return u.stop(ctx)
	}))
}

func (s *supervisor) each(do func(*unit) error) error {
	var all errgroup.Group
	for _, u := range s.units {
		all.Go(func() error { return do(u) })
	}
	return all.Wait()
}

func (s *supervisor) open(ctx context.Context) error {
	for _, pair := range s.Pairs {
		u, err := openUnit(ctx, pair, s.Log)
		if err != nil {
			return err
		}
		u.copies = standby.Keep(u.home, u.store, u.log)
		for _, other := range s.units {
			if other.home.Path == u.home.Path || other.store.String() == u.store.String() {
				return fmt.Errorf("%s and %s need a file and a replica each", other.home.Path, u.home.Path)
			}
		}
		s.units = append(s.units, u)
	}
	// Everybody takes the locks and leases in one order, so nobody waits for another in a circle.
	slices.SortFunc(s.units, func(a, b *unit) int { return cmp.Compare(a.store.String(), b.store.String()) })
	return s.each(func(u *unit) error {
		return u.prepare(ctx, lease.Candidate{Time: s.Lease, Single: s.Single, Renewed: s.renewed}, s.Existing)
	})
}

func (s *supervisor) status() monitor.Status {
	status := monitor.Status{Role: s.role.Load().(monitor.Role), Databases: []monitor.Database{}}
	for _, u := range s.units {
		status.Databases = append(status.Databases, u.status()...)
	}
	return status
}

// lockSites reports whether this process has them all.
func (s *supervisor) lockSites() (bool, error) {
	for _, u := range s.units {
		if locked, err := u.lockSite(); !locked {
			return false, err
		}
	}
	return true, nil
}

// standBy returns with every lease. It watches them all meanwhile, so that they run out together.
func (s *supervisor) standBy(ctx context.Context) error {
	for announced := false; ; {
		locked, err := s.lockSites()
		if err != nil {
			return err
		}
		var waiting *unit
		for _, u := range s.units {
			if has, err := u.standBy(ctx, locked && waiting == nil); err != nil {
				return err
			} else if !has && waiting == nil {
				waiting = u
			}
		}
		if waiting == nil {
			return nil
		}
		if owner := waiting.candidate.Record().Owner; !announced && !locked {
			waiting.log.Info("standing by for the litepace process that is using this file")
			announced = true
		} else if !announced && owner != nil {
			waiting.log.Info("standing by", "primary", owner.Name)
			announced = true
		}
		if !s.pause(ctx, locked) {
			return ctx.Err()
		}
	}
}

// pause waits for the next look at the leases, or until the sites come free.
func (s *supervisor) pause(ctx context.Context, locked bool) bool {
	period := min(lookEvery, s.Lease/10)
	if locked {
		return lease.Sleep(ctx, period)
	}
	for began := time.Now(); time.Since(began) < period && lease.Sleep(ctx, lockEvery); {
		if locked, err := s.lockSites(); locked || err != nil {
			break
		}
	}
	return ctx.Err() == nil
}

// standBy looks at the lease once, and takes it if it may. It reports whether the unit can serve.
func (u *unit) standBy(ctx context.Context, mayTake bool) (bool, error) {
	if u.alone {
		return mayTake, nil
	} else if u.holder != nil {
		return true, u.holder.Err()
	}
	free, err := u.look(ctx)
	if err == nil && u.candidate.Site != "" {
		err = u.vet(ctx)
	}
	if err == nil && free && mayTake {
		err = u.take(ctx)
	} else if err == nil && u.fault == nil {
		u.copies.Show(u.candidate.Record())
	}
	return u.holder != nil, err
}
