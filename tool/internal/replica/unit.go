package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/primary"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/standby"
	"github.com/litepace/litepace/tool/internal/replica/store"
	"github.com/litepace/litepace/tool/internal/replica/upkeep"
)

// Pair is a database file, or a directory of them, and the URL of its replica.
type Pair struct {
	Path      string
	Directory bool
	Replica   string
}

// unit takes one Pair, which has one lease, from standby to primary and back.
// Only status, lease and failure may be called concurrently.
type unit struct {
	home      *site.Home
	store     store.Store
	log       *slog.Logger
	candidate lease.Candidate
	copies    *standby.Copies
	vetted    bool // the local data is known not to be another replica's
	alone     bool // it starts without the store
	stopJoin  func()

	mu      sync.Mutex
	term    int64
	fault   error // of a standby's last look at the replica
	holder  *lease.Holder
	primary *primary.Primary
}

func openUnit(ctx context.Context, pair Pair, log *slog.Logger) (*unit, error) {
	key, model := "db", pair.Path
	if pair.Directory {
		key, model = "dir", ""
	}
	replica, err := store.Open(ctx, pair.Replica, model)
	if err != nil {
		return nil, err
	}
	home, err := site.Open(pair.Path, pair.Directory)
	if err != nil {
		return nil, err
	}
	return &unit{home: home, store: replica, log: log.With(key, pair.Path), stopJoin: func() {}}, nil
}

func (u *unit) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", u.store, err)
}

// prepare checks the replica. It gives one that cannot be reached the lease time to come back.
func (u *unit) prepare(ctx context.Context, candidate lease.Candidate, existing bool) error {
	u.candidate = candidate
	u.candidate.Store, u.candidate.Log, u.candidate.Directory = u.store, u.log, u.home.Directory
	patience := min(max(candidate.Time, 5*time.Second), time.Minute)
	if u.mayStartAlone() {
		patience = 3 * time.Second
	}
	wait, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := u.check(wait, existing)
		if err == nil || errors.Is(err, store.ErrUnusable) {
			return u.blame(err)
		}
		if u.report(err); !lease.Sleep(wait, lookEvery) {
			if u.alone = u.mayStartAlone() && ctx.Err() == nil; u.alone {
				return nil
			}
			return u.blame(err)
		}
	}
}

func (u *unit) check(ctx context.Context, existing bool) error {
	if u.mayStartAlone() && store.Unmounted(u.store) {
		return errors.New("the directory is missing; mount it, or create it to begin a new replica")
	}
	if _, err := u.candidate.Look(ctx); err != nil {
		return err
	}
	record := u.candidate.Record()
	if _, begun := record.Current(); existing && !begun {
		return fmt.Errorf("%w: it is empty, which --existing forbids; check the URL and any mount, or start once without --existing", store.ErrUnusable)
	}
	if err := catalog.CheckKind(record, u.home.Directory); err != nil {
		return err
	}
	return u.store.Prepare(ctx)
}

func (u *unit) report(fault error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if fault != nil && u.fault == nil {
		u.log.Warn("cannot reach the replica; trying again", "replica", u.store.String(), "error", fault)
	}
	u.fault = fault
	if record := u.candidate.Record(); len(record.Terms) > 0 {
		u.term = record.Last().Number
	}
}

// lockSite reports whether this process has the site.
func (u *unit) lockSite() (locked bool, err error) {
	if u.candidate.Site != "" {
		return true, nil
	}
	if err := u.home.Lock(); errors.Is(err, site.ErrLocked) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("%s: %w", u.home.Path, err)
	}
	u.candidate.Site, err = u.home.ID()
	return err == nil, err
}

// look reads the record, and reports whether the lease is free.
func (u *unit) look(ctx context.Context) (free bool, err error) {
	free, err = u.candidate.Look(ctx)
	record := u.candidate.Record()
	if errors.Is(err, store.ErrUnusable) && len(record.Terms) == 0 { // a standby that once could read outlasts any fault
		return false, u.blame(err)
	}
	if ctx.Err() == nil {
		u.report(err)
	}
	return free, u.blame(catalog.CheckKind(record, u.home.Directory))
}

// vet refuses to set data aside that belongs to another replica, as a mistyped URL would have it. The site must be locked.
func (u *unit) vet(ctx context.Context) error {
	record, memory := u.candidate.Record(), u.home.Memory()
	current, begun := record.Current()
	if !begun {
		return nil
	}
	if memory.Replica == record.Replica && 0 < memory.Served && memory.Served < current.Number && (record.Owner == nil || record.Owner.Site != u.candidate.Site) {
		memory.Served = 0
		if err := u.home.Remember(memory); err != nil {
			return err
		}
	}
	if u.vetted || !u.home.HoldsData() {
		return nil
	}
	other := memory.Replica
	if !u.home.Directory {
		stamp, _ := u.home.Site("").Stamp(ctx) // a damaged file is judged later
		other = site.ReplicaOf(stamp.Replica)
	}
	if u.vetted = other == "" || other == record.Replica; u.vetted {
		return nil
	}
	return u.refuseForeign(other)
}

func (u *unit) refuseForeign(replica string) error {
	from, flag := "the replica with id "+replica, "--db"
	if memory := u.home.Memory(); memory.Replica == replica {
		from = fmt.Sprintf("the replica %s (id %s)", memory.URL, replica)
	}
	if u.home.Directory {
		flag = "--dir"
	}
	return fmt.Errorf("%s belongs to %s, but %s (id %s) is another; correct --replica, or to set the local data aside "+
		"and serve this replica's, first run `litepace restore --force %s %[1]s` with this --replica",
		u.home.Path, from, u.store, u.candidate.Record().Replica, flag)
}

// take takes the lease that the last look found free, unless somebody else is quicker.
func (u *unit) take(ctx context.Context) error {
	record := u.candidate.Record()
	_, begun := record.Current()
	imports := !begun && u.home.HoldsData()
	if !begun && !imports && slices.ContainsFunc(record.Terms, func(t lease.Term) bool { return t.Imports }) {
		return u.blame(errors.New("another machine began it from an existing database, and stopped before that was uploaded; start there again"))
	}
	holder, err := u.candidate.Take(ctx, imports)
	switch {
	case errors.Is(err, store.ErrUnusable) && len(record.Terms) == 0:
		return u.blame(err)
	case errors.Is(err, store.ErrThrottled):
		lease.Sleep(ctx, store.ThrottleDelay-lookEvery)
		return nil
	case errors.Is(err, store.ErrConflict), err != nil && ctx.Err() != nil:
		return nil
	case err != nil:
		u.report(err)
		return nil
	}
	held := holder.Record()
	u.mu.Lock()
	u.holder, u.term = holder, held.Last().Number
	u.mu.Unlock()
	u.log.Info("took the lease", "term", held.Last().Number)
	return nil
}

// lease is nil until it is taken.
func (u *unit) lease() *lease.Holder {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.holder
}

func (u *unit) openBook(ctx context.Context) (*catalog.Book, error) {
	book, err := catalog.Open(ctx, u.lease(), u.store)
	if err == nil {
		err = upkeep.CheckTerm(ctx, book)
	}
	return book, u.blame(err)
}

// takeOver makes the local files current and starts to replicate them.
func (u *unit) takeOver(ctx context.Context, config primary.Config) (err error) {
	config.Home, config.Log = u.home, u.log
	var started *primary.Primary
	if u.alone {
		started, err = u.startAlone(ctx, config)
	} else {
		started, err = u.start(ctx, config)
	}
	if foreign, ok := errors.AsType[site.Foreign](err); ok {
		return u.refuseForeign(foreign.Replica)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.primary = started
	return err
}

func (u *unit) start(ctx context.Context, config primary.Config) (*primary.Primary, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(u.holder.Context(), func() { cancel(u.holder.Err()) })()
	book, err := u.openBook(ctx)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	u.announceIfNew(book.Record())
	config.Log = u.log.With("term", book.Term)
	started, err := primary.Start(ctx, config, book, u.copies)
	if err != nil {
		return nil, err
	}
	return started, u.remember(book)
}

func (u *unit) remember(book *catalog.Book) error {
	return u.home.Remember(site.Memory{URL: u.store.String(), Replica: book.Replica, Served: book.Term})
}

func (u *unit) announceIfNew(record lease.Record) {
	log := u.log.With("replica", u.store.String())
	switch _, begun := record.Current(); {
	case begun:
	case !u.home.HoldsData():
		log.Warn("the replica is empty, so the application starts with no data; if that is a surprise, check the URL and any mount, and add --existing")
	case u.home.Memory().URL != "":
		log.Warn("the replica is empty, and starts from the local data, which had another", "before", u.home.Memory().URL)
	default:
		log.Info("the replica is new, and starts from the local database")
	}
}

// failure says why the application may not go on, if it may not.
func (u *unit) failure() (err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.holder != nil {
		err = u.holder.Err()
	}
	if err == nil && u.primary != nil {
		err = context.Cause(u.primary.Context())
	}
	return u.blame(err)
}

// stop uploads the last commits and hands over. The application must have ended.
//
// If they cannot be uploaded the lease is left to run out. That gives a restart
// on this machine, which has them, a head start on any standby.
func (u *unit) stop(ctx context.Context) (err error) {
	if u.stopJoin(); u.primary != nil {
		defer u.primary.Close()
		if err := u.primary.Finish(ctx); err != nil {
			return fmt.Errorf("the last commits to %s may be missing from %w", u.home.Path, u.blame(err))
		}
	}
	if u.holder == nil {
		return nil
	}
	if err := u.holder.Release(ctx); err != nil {
		u.log.Warn("cannot release the lease, so a standby will wait for it to run out", "error", err)
	} else {
		u.log.Info("released the lease")
	}
	return nil
}

func (u *unit) close() {
	if u.copies != nil {
		<-u.copies.Stop()
	}
	u.home.Close()
}

func (u *unit) status() []monitor.Database {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.primary != nil {
		return u.primary.Status()
	}
	all, fault := u.copies.Status()
	if fault = cmp.Or(u.fault, fault); len(all) == 0 {
		return []monitor.Database{monitor.Describe(u.home.Path, u.term, 0, time.Time{}, fault)}
	}
	for i := range all {
		if all[i].Term = u.term; fault != nil {
			all[i].Error = fault.Error()
		}
	}
	return all
}
