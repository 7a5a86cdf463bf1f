// Package follow keeps read-only copies of replicated databases current.
//
// It applies only transactions that the lease record names, so a copy never shows a
// commit that a failover would undo. One goroutine reads the record, and waits for the copies that it advances.
package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Config is what `litepace follow` was told.
type Config struct {
	Path      string
	Directory bool
	Name      string // of one database in a replica of a directory
	Replica   string
	Interval  time.Duration
	Listen    string
	Log       *slog.Logger
}

const reportEvery = time.Minute

type follower struct {
	Config
	home   *site.Home
	store  store.Store
	reader catalog.Reader
	seen   bool // the replica could once be read

	mu     sync.Mutex // for status; the goroutine reads without it
	copies map[string]*tracker
	term   int64
	fault  error
}

// errLocal marks a fault of a copy, which waiting for the replica will not mend.
var errLocal = errors.New("cannot keep the copy")

var errNotYet = errors.New("the copy is not current yet")

// Run follows until ctx ends.
func Run(ctx context.Context, config Config) (err error) {
	f := &follower{Config: config, copies: map[string]*tracker{}, fault: errNotYet}
	if f.store, err = store.Open(ctx, f.Replica, ""); err != nil {
		return err
	}
	if f.home, err = site.Open(f.Path, f.Directory); err != nil {
		return err
	}
	defer f.home.Close()
	if err := f.home.Lock(); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	stop, err := monitor.Serve(f.Listen, false, f.status, f.Log)
	if err != nil {
		return err
	}
	defer stop()
	defer func() {
		for _, t := range f.copies {
			err = errors.Join(err, t.close())
		}
	}()
	f.reader.Store = f.store
	return f.loop(ctx)
}

func (f *follower) loop(ctx context.Context) error {
	var reported time.Time
	for delay := time.Duration(0); lease.Sleep(ctx, delay); {
		began := time.Now()
		fault := f.step(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(fault, errLocal), errors.Is(fault, store.ErrUnusable) && !f.seen:
			return fmt.Errorf("%s: %w", f.store, fault)
		case fault == nil, errors.Is(fault, catalog.ErrEmpty):
			delay = f.Interval - time.Since(began)
		default:
			delay = min(max(2*delay, f.Interval), max(2*time.Second, f.Interval), 30*time.Second) + time.Since(began)/2
		}
		if changed := f.setFault(fault); changed || time.Since(reported) > reportEvery || reported.IsZero() {
			reported = time.Now()
			f.report(fault)
		}
	}
	return nil
}

func (f *follower) setFault(fault error) (changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	changed, f.fault = (fault == nil) != (f.fault == nil), fault
	return changed
}

func (f *follower) report(fault error) {
	all := f.status().Databases
	d := slices.MaxFunc(all, func(a, b monitor.Database) int { return cmp.Compare(a.Lag, b.Lag) })
	log := f.Log.With("term", d.Term, "txid", d.TXID, "lag_seconds", d.Lag)
	if f.Directory {
		log = f.Log.With("term", d.Term, "databases", len(f.copies), "lag_seconds", d.Lag)
	}
	if fault != nil {
		log.Warn("the copy is behind; trying again", "replica", f.store.String(), "error", fault)
	} else {
		log.Info("following")
	}
}

func (f *follower) status() monitor.Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	var all []monitor.Database
	for _, t := range f.copies {
		all = append(all, t.status(f.term, f.fault))
	}
	if len(all) == 0 {
		all = append(all, monitor.Describe(f.home.Path, f.term, 0, time.Time{}, f.fault))
	}
	slices.SortFunc(all, func(a, b monitor.Database) int { return strings.Compare(a.Path, b.Path) })
	return monitor.Status{Role: monitor.Follower, Databases: all}
}

// step brings each copy to the replica's last transaction. In a directory, a copy's fault holds no other back.
func (f *follower) step(ctx context.Context) error {
	lookedAt := time.Now()
	record, all, err := f.reader.Read(ctx)
	if err == nil && f.Name == "" {
		err = catalog.CheckKind(record, f.Directory)
	}
	if err != nil {
		return err
	}
	term, begun := record.Current()
	if !begun {
		return catalog.ErrEmpty
	}
	if record.Owner == nil { // nobody can have written since
		term.AsOf = lookedAt
	}
	live := slices.DeleteFunc(all.At(time.Time{}), func(h lease.History) bool { return f.Name != "" && h.Name != f.Name })
	if len(live) == 0 && !f.Directory {
		return fmt.Errorf("%w: it has no database named %q", store.ErrUnusable, f.Name)
	}
	if err := f.dropAllBut(live, record.Replica); err != nil {
		return err
	}
	if !f.seen { // so that --single does not take a copy for what it last served
		if err := f.home.Remember(site.Memory{URL: f.store.String(), Replica: record.Replica}); err != nil {
			return fmt.Errorf("%w: %w", errLocal, err)
		}
	}
	var advances errgroup.Group
	advances.SetLimit(8)
	for _, h := range live {
		t := f.trackerOf(h.Name)
		advances.Go(func() error { return t.step(ctx, record.Replica, h, term.AsOf) })
	}
	err = advances.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Directory {
		err = nil
	}
	f.term, f.seen = term.Number, f.seen || err == nil
	return err
}

func (f *follower) trackerOf(name string) *tracker {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.copies[name] == nil {
		f.copies[name] = &tracker{follower: f, site: f.home.Site(name), fault: errNotYet}
	}
	return f.copies[name]
}

// dropAllBut deletes the copies of databases that have ended, also while no follower ran.
func (f *follower) dropAllBut(live []lease.History, replica string) error {
	if !f.Directory || f.Name != "" {
		return nil
	}
	names := slices.Collect(maps.Keys(f.copies))
	if !f.seen {
		var err error
		if names, err = f.home.Names(); err != nil {
			return fmt.Errorf("%w: %w", errLocal, err)
		}
	}
	keep := map[string]bool{}
	for _, h := range live {
		keep[h.Name] = true
	}
	for _, name := range names {
		if keep[name] {
			continue
		}
		if err := f.trackerOf(name).drop(replica); err != nil {
			return fmt.Errorf("%w: %w", errLocal, err)
		}
		f.mu.Lock()
		delete(f.copies, name)
		f.mu.Unlock()
	}
	return nil
}
