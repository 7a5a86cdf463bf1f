package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/store"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

// Pair is a database file and the URL of its replica.
type Pair struct{ DB, Replica string }

// database takes one Pair from standby to primary and back. Only status may be called concurrently.
type database struct {
	site      *site.Site
	store     store.Store
	log       *slog.Logger
	candidate lease.Candidate
	holder    *lease.Holder
	stamp     site.Stamp
	stopServe func()

	mu     sync.Mutex
	term   int64
	fault  error // of a standby's last look at the replica
	stream *stream.Stream
}

func openDatabase(ctx context.Context, pair Pair, log *slog.Logger) (*database, error) {
	log = log.With("db", pair.DB)
	replica, err := store.Open(ctx, pair.Replica, pair.DB, log)
	if err != nil {
		return nil, err
	}
	at, err := site.Open(pair.DB)
	if err != nil {
		return nil, err
	}
	return &database{site: at, store: replica, log: log, stopServe: func() {}}, nil
}

func (d *database) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", d.store, err)
}

// prepare checks the replica. It gives one that cannot be reached the lease time to come back.
func (d *database) prepare(ctx context.Context, candidate lease.Candidate) error {
	if err := stream.CheckPath(d.site.Path); err != nil {
		return err
	}
	d.candidate = candidate
	d.candidate.Store, d.candidate.Log = d.store, d.log
	ctx, cancel := context.WithTimeout(ctx, min(max(candidate.Time, 5*time.Second), time.Minute))
	defer cancel()
	for {
		err := d.store.Prepare(ctx)
		if err == nil || errors.Is(err, store.ErrUnusable) {
			return d.blame(err)
		}
		if d.report(err); !lease.Sleep(ctx, 200*time.Millisecond) {
			return d.blame(err)
		}
	}
}

func (d *database) report(fault error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if fault != nil && d.fault == nil {
		d.log.Warn("cannot reach the replica; trying again", "replica", d.store.String(), "error", fault)
	}
	d.fault = fault
	if record := d.candidate.Record(); len(record.Terms) > 0 {
		d.term = record.Last().Number
	}
}

// tryLease looks at the lease once, and takes it if it is free and take is set. The site must be locked.
func (d *database) tryLease(ctx context.Context, take bool) (err error) {
	if d.candidate.Site == "" {
		if d.candidate.Site, err = d.site.ID(); err != nil {
			return err
		}
	}
	free, err := d.candidate.Look(ctx)
	record := d.candidate.Record()
	if err == nil && free && take {
		_, begun := record.Current()
		imports := !begun && d.site.Exists()
		if !begun && !imports && slices.ContainsFunc(record.Terms, func(t lease.Term) bool { return t.Imports }) {
			return d.blame(errors.New("another machine began it from an existing database, and stopped before that was uploaded; start there again"))
		}
		d.holder, err = d.candidate.Take(ctx, imports)
	}
	switch {
	case errors.Is(err, store.ErrUnusable) && len(record.Terms) == 0: // a standby that once could read outlasts any fault
		return d.blame(err)
	case errors.Is(err, store.ErrConflict), ctx.Err() != nil:
	default:
		d.report(err)
	}
	if d.holder != nil {
		held := d.holder.Record()
		d.mu.Lock()
		d.term = held.Last().Number
		d.mu.Unlock()
		d.log = d.log.With("term", held.Last().Number)
		d.log.Info("took the lease")
	}
	return nil
}

// takeOver makes the local file current and the term ready. A crash may come between any two steps:
// the file is replaced only by a whole one, stamped only once it is known to be current, and the
// term counts only once its snapshot is in the replica.
func (d *database) takeOver(ctx context.Context, schedule stream.Schedule) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(d.holder.Context(), func() { cancel(d.holder.Err()) })()
	parent, err := d.makeCurrent(ctx)
	if err == nil {
		err = d.begin(ctx, parent, schedule)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (d *database) makeCurrent(ctx context.Context) (parent history.Point, err error) {
	record := d.holder.Record()
	current, begun := record.Current()
	if !begun {
		if d.site.Exists() {
			d.log.Info("the replica is new, and starts from the local database")
			return parent, nil
		}
		d.log.Info("the replica is new, and so is the database")
		return parent, d.logAside(d.site.SetAside()) // a WAL without its database
	}
	stamp, against, err := d.site.Judge(ctx, record.Replica, current)
	switch {
	case err != nil:
		return parent, fmt.Errorf("%s: %w", d.site.Path, err)
	case against == "" && stamp.Term > current.Number:
		return history.Point{Term: stamp.Parent, TXID: stamp.ParentTXID}, nil
	case against == "":
		d.log.Info("the local database is current")
		return history.Point{Term: current.Number, TXID: current.TXID}, nil
	}
	d.log.Info("restoring from the replica", "because", against)
	restored, parent, err := d.fetch(ctx, record, time.Time{}, false)
	if err != nil {
		return parent, err
	}
	return parent, d.logAside(d.site.Install(restored, d.store.Model(current.Number), current.Mode))
}

// fetch restores into a scratch file, and checks that.
func (d *database) fetch(ctx context.Context, record lease.Record, at time.Time, thorough bool) (string, history.Point, error) {
	restored, err := d.site.Scratch()
	if err != nil {
		return "", history.Point{}, err
	}
	point, err := history.Restore(ctx, d.store, record, at, restored)
	if err == nil {
		err = site.Check(ctx, restored, thorough)
	}
	if errors.Is(err, site.ErrUnchecked) {
		d.log.Warn("only the checksums of the restored database were verified", "because", err)
	} else if err != nil {
		return "", point, fmt.Errorf("cannot restore from %w", d.blame(err))
	}
	return restored, point, nil
}

func (d *database) logAside(dir string, err error) error {
	if dir != "" {
		d.log.Warn("set the old local database aside; delete it once it is not needed", "in", dir)
	}
	return err
}

// begin starts the holder's term from the local file.
func (d *database) begin(ctx context.Context, parent history.Point, schedule stream.Schedule) error {
	d.holder.Amend(func(r *lease.Record) {
		term := r.Last()
		term.Parent, term.ParentTXID = parent.Term, parent.TXID
		d.stamp = site.Stamp{Replica: r.Replica, Term: term.Number, Parent: parent.Term, ParentTXID: parent.TXID}
	})
	if err := d.site.SetFollower(false); err != nil {
		return err
	}
	if err := d.site.SetStamp(ctx, d.stamp); err != nil {
		return fmt.Errorf("%s: %w", d.site.Path, err)
	}
	if err := d.site.ForgetTerms(); err != nil {
		return err
	}
	started, err := stream.Start(ctx, d.site, d.store, d.holder, schedule, d.log)
	if err != nil {
		return fmt.Errorf("cannot replicate to %w", d.blame(err))
	}
	d.mu.Lock()
	d.stream = started
	d.mu.Unlock()
	stop, err := started.Serve()
	if err == nil {
		d.stopServe = stop
	}
	return err
}

// stop uploads the last commits and hands over. The application must have ended.
//
// If they cannot be uploaded the lease is left to run out. That gives a restart
// on this machine, which has them, a head start on any standby.
func (d *database) stop(ctx context.Context) (err error) {
	d.stopServe()
	if d.stream != nil {
		if err := d.stream.Seal(context.WithoutCancel(ctx), d.stamp); err != nil {
			d.log.Warn("cannot mark the database as cleanly closed", "error", err)
		}
		if err = d.stream.Sync(ctx); err != nil {
			err = fmt.Errorf("the last commits to %s may be missing from %w", d.site.Path, d.blame(err))
		}
		d.stream.Close()
	}
	if d.holder != nil && err == nil {
		if err := d.holder.Release(ctx); err != nil {
			d.log.Warn("cannot release the lease, so a standby will wait for it to run out", "error", err)
		} else {
			d.log.Info("released the lease")
		}
	}
	if d.stream != nil {
		if err := d.site.Fold(context.WithoutCancel(ctx)); err != nil {
			d.log.Warn("cannot fold the WAL into the database", "error", err)
		}
	}
	return err
}

func (d *database) status() monitor.Database {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stream == nil {
		return monitor.Describe(d.site.Path, d.term, 0, time.Time{}, d.fault)
	}
	txid, asOf, fault := d.stream.Status()
	return monitor.Describe(d.site.Path, d.term, uint64(txid), asOf, fault)
}
