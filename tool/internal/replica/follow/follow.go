// Package follow keeps a read-only copy of a replicated database current.
//
// It applies only transactions that the lease record names, so the copy never
// shows a commit that a failover would undo. One goroutine does all the work.
package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Config is what `litepace follow` was told.
type Config struct {
	DB, Replica string
	Interval    time.Duration
	Listen      string
	Log         *slog.Logger
}

const (
	// Up to this many new files are fetched by name. More are worth a listing, which finds merged ones.
	fewFiles    = 32
	reportEvery = time.Minute
	readTimeout = 10 * time.Second
)

type follower struct {
	Config
	site   *site.Site
	store  store.Store
	copy   *copyFile
	client litestream.ReplicaClient
	seen   bool // the replica could once be read

	mu    sync.Mutex // for status; the goroutine reads without it
	at    position
	asOf  time.Time
	fault error
}

// position is zero while the copy's is unknown, as it is at the start.
type position struct {
	lineage
	txid ltx.TXID
}

// lineage is a run of transactions in which each follows from the one before.
type lineage struct {
	replica string
	term    int64
}

// errLocal marks a fault of the copy, which waiting for the replica will not mend.
var errLocal = errors.New("cannot keep the copy")

// Run follows until ctx ends.
func Run(ctx context.Context, config Config) (err error) {
	f := &follower{Config: config, fault: errors.New("the copy is not current yet")}
	if f.store, err = store.Open(ctx, f.Replica, "", f.Log); err != nil {
		return err
	}
	if f.site, err = site.Open(f.DB); err != nil {
		return err
	}
	defer f.site.Close()
	if err := f.site.Lock(); err != nil {
		return fmt.Errorf("%s: %w", f.DB, err)
	}
	stop, err := monitor.Serve(f.Listen, f.status, f.Log)
	if err != nil {
		return err
	}
	defer stop()
	defer func() { err = errors.Join(err, f.copy.close()) }()

	var reported time.Time
	for delay := time.Duration(0); lease.Sleep(ctx, delay); {
		began := time.Now()
		f.site.Protect()
		fault := f.step(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(fault, errLocal), errors.Is(fault, store.ErrUnusable) && !f.seen:
			return fmt.Errorf("%s: %w", f.store, fault)
		case fault == nil, errors.Is(fault, history.ErrEmpty):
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
	d := f.status().Databases[0]
	log := f.Log.With("term", d.Term, "txid", d.TXID, "lag_seconds", d.Lag)
	if fault != nil {
		log.Warn("the copy is behind; trying again", "replica", f.store.String(), "error", fault)
	} else {
		log.Info("following")
	}
}

func (f *follower) status() monitor.Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := monitor.Describe(f.site.Path, f.at.term, uint64(f.at.txid), f.asOf, f.fault)
	return monitor.Status{Role: monitor.Follower, Databases: []monitor.Database{d}}
}

// step brings the copy to the replica's last transaction.
func (f *follower) step(ctx context.Context) error {
	lookedAt := time.Now()
	brief, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	record, _, err := lease.Read(brief, f.store)
	if err != nil {
		return err
	}
	term, begun := record.Current()
	if !begun {
		return history.ErrEmpty
	}
	from, to := f.at, position{lineage{record.Replica, term.Number}, term.TXID}
	if from.lineage != to.lineage || from.txid > to.txid {
		from, f.client = position{}, f.store.Term(term.Number)
	}
	if f.copy == nil {
		from, err = f.open(ctx, record, to)
	} else if tampered, failure := f.copy.tampered(ctx); failure != nil {
		err = failure
	} else if tampered {
		f.Log.Warn("another process wrote to the copy; undoing that")
		from = position{}
		f.set(from, f.asOf)
	}
	if f.seen = f.seen || err == nil; err == nil && from != to {
		err = f.advance(ctx, term, from, to)
	}
	if err != nil {
		return err
	}
	if record.Owner == nil { // nobody can have written since
		term.AsOf = lookedAt
	}
	f.set(to, term.AsOf)
	return nil
}

func (f *follower) set(at position, asOf time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.at, f.asOf = at, asOf
}

// open opens the copy from an earlier run, which readers may still have open, or else restores one.
func (f *follower) open(ctx context.Context, record lease.Record, latest position) (at position, err error) {
	ours := f.site.Exists() && f.site.IsFollower()
	if ours {
		stamp, err := f.site.Stamp(ctx)
		ours = err == nil && stamp.Replica == record.Replica
	}
	if !ours {
		if err := f.restore(ctx, record); err != nil {
			return at, err
		}
		at = latest
	}
	if f.copy, err = openCopy(ctx, f.site.Path); err != nil {
		return at, fmt.Errorf("%w: %w", errLocal, err)
	}
	return at, nil
}

func (f *follower) restore(ctx context.Context, record lease.Record) error {
	restored, err := f.site.Scratch()
	if err != nil {
		return fmt.Errorf("%w: %w", errLocal, err)
	}
	if _, err := history.Restore(ctx, f.store, record, time.Time{}, restored); err != nil {
		return err
	}
	current, _ := record.Current()
	aside, err := f.site.Install(restored, f.store.Model(current.Number), current.Mode)
	if aside != "" {
		f.Log.Warn("set the old local database aside; delete it once it is not needed", "in", aside)
	}
	if err == nil {
		err = f.site.SetFollower(true)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errLocal, err)
	}
	return nil
}

// advance applies the files between two positions. From a zero position it starts with a snapshot.
func (f *follower) advance(ctx context.Context, term lease.Term, from, to position) error {
	if from.txid != 0 && to.txid-from.txid <= fewFiles {
		var files []*ltx.FileInfo
		for txid := from.txid + 1; txid <= to.txid; txid++ {
			files = append(files, &ltx.FileInfo{MinTXID: txid, MaxTXID: txid})
		}
		if err := f.copy.apply(ctx, history.Unlisted(f.client, term), files, to.lineage); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	index, err := history.List(ctx, f.client, term)
	if err != nil {
		return err
	}
	plan, err := index.Plan(ctx, to.txid)
	if err != nil {
		return err
	}
	// A file that begins before the copy's position is harmless: it holds whole pages.
	for plan[0].MaxTXID <= from.txid {
		plan = plan[1:]
	}
	if from.txid == 0 {
		f.Log.Info("refreshing the whole copy", "term", term.Number)
	}
	return f.copy.apply(ctx, index, plan, to.lineage)
}
