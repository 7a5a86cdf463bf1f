// Package primary replicates the databases of a site while it has the lease.
//
// A database that is awake has a stream. One that rests costs nothing but a look at its two files
// now and then, and is woken when they change. Its application makes no checkpoints, so the WAL
// keeps every commit meanwhile. The database of --db never rests, nor do the large ones of a directory.
//
// The order of locks is member.busy, Primary.joining, Primary.mu. Only the first is held over a request.
package primary

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/standby"
	"github.com/litepace/litepace/tool/internal/replica/stream"
	"github.com/litepace/litepace/tool/internal/replica/upkeep"
)

// Config is what a primary is told.
type Config struct {
	Home     *site.Home
	Schedule upkeep.Schedule
	MaxLag   time.Duration
	Log      *slog.Logger
}

// Primary is safe for concurrent use once it has started.
type Primary struct {
	Config
	replica string
	office  *stream.Office
	keeper  *upkeep.Keeper // set before the office opens

	ctx    context.Context // of the streams
	cancel context.CancelCauseFunc
	// The scan, the keeper and the socket stop before the streams do.
	chores      context.Context
	stopChores  context.CancelCauseFunc
	stopServing func()
	working     sync.WaitGroup
	awake       atomic.Int32

	joining sync.RWMutex // keeps a stream from opening while the office does

	mu      sync.Mutex
	members map[string]*member
}

// parallel is how many databases are started, stopped or woken at once.
const parallel = 16

func newPrimary(config Config, replica string) *Primary {
	if config.MaxLag > 0 { // or writes would wait although nothing is wrong
		config.Schedule.Sync = min(config.Schedule.Sync, config.MaxLag/4)
	}
	p := &Primary{Config: config, replica: replica, office: stream.NewOffice(), members: map[string]*member{}, stopServing: func() {}}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	p.chores, p.stopChores = context.WithCancelCause(p.ctx)
	return p
}

// Start makes every local database current, and returns once the application may run. Copies may be nil.
func Start(ctx context.Context, config Config, book *catalog.Book, copies *standby.Copies) (*Primary, error) {
	p := newPrimary(config, book.Replica)
	p.openOffice(book)
	err := p.start(ctx, copies, func() error {
		if err := p.markReady(ctx); err != nil {
			return err
		}
		p.working.Go(func() { p.keeper.Run(p.chores) })
		return nil
	})
	return p.orNothing(err)
}

// StartAlone serves the databases as this site last left them, while the store is away. [Primary.Join] may follow.
func StartAlone(ctx context.Context, config Config, replica string) (*Primary, error) {
	p := newPrimary(config, replica)
	return p.orNothing(p.start(ctx, nil, func() error { return nil }))
}

func (p *Primary) orNothing(err error) (*Primary, error) {
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Primary) openOffice(book *catalog.Book) {
	p.keeper = upkeep.New(book, source{p}, p.Schedule, p.Log)
	context.AfterFunc(book.Context(), func() { p.cancel(book.Err()) })
	p.office.Open(book, p.keeper.Uploaded)
}

func (p *Primary) start(ctx context.Context, copies *standby.Copies, ready func() error) error {
	defer context.AfterFunc(ctx, func() { p.cancel(context.Cause(ctx)) })()
	err := p.discover()
	if err == nil {
		err = p.each(func(m *member) error { return m.start(p.ctx, copies) })
	}
	if err == nil {
		err = ready()
	}
	if err == nil {
		err = p.serve()
	}
	if cause := context.Cause(p.ctx); cause != nil {
		return cause
	} else if err == nil {
		p.working.Go(p.scanLoop)
	}
	return err
}

// markReady waits only in a new replica, where another machine must not find it empty.
func (p *Primary) markReady(ctx context.Context) error {
	book := p.office.Book()
	if !book.Directory {
		return nil
	}
	record := book.Record()
	_, begun := record.Current()
	book.MarkReady()
	if begun {
		return nil
	}
	return book.Confirm(ctx)
}

// Join begins to upload after [StartAlone]. The replica must be as this site left it.
func (p *Primary) Join(book *catalog.Book) error {
	if err := p.join(book); err != nil {
		return err
	}
	p.working.Go(func() {
		// What rested may have files that were never uploaded.
		_ = p.each(func(m *member) error { return m.with(p.chores, func() error { m.rest = nil; return nil }) })
		if p.markReady(p.chores) == nil {
			p.keeper.Run(p.chores)
		}
	})
	return nil
}

func (p *Primary) join(book *catalog.Book) error {
	p.joining.Lock()
	defer p.joining.Unlock()
	for _, h := range book.All().At(time.Time{}) {
		if s := p.Home.Site(h.Name); s.Exists() && !s.Numbers(s.Position(), catalog.Identity(p.replica, h.ID), h) {
			return fmt.Errorf("the replica has commits that %s lacks; both are kept", s.Path)
		}
	}
	p.openOffice(book)
	return nil
}

// discover adds a member for each name that is in the replica or in the directory.
func (p *Primary) discover() error {
	names, err := p.Home.Names()
	if !p.Home.Directory {
		names = []string{""}
	} else if book := p.office.Book(); book != nil {
		for _, h := range book.All() {
			if h.Ended.IsZero() {
				names = append(names, h.Name)
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range names {
		p.member(name)
	}
	return err
}

// member needs p.mu.
func (p *Primary) member(name string) *member {
	if p.members[name] == nil {
		p.members[name] = newMember(p, name)
	}
	return p.members[name]
}

// hold returns a member that stays one until it is released.
func (p *Primary) hold(name string) (m *member, release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m = p.member(name)
	m.holds++
	return m, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		m.holds--
	}
}

func (p *Primary) all() []*member {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.members))
}

func (p *Primary) each(do func(*member) error) error {
	var all errgroup.Group
	all.SetLimit(parallel)
	for _, m := range p.all() {
		all.Go(func() error { return do(m) })
	}
	return all.Wait()
}

// Context ends when the application may not go on. Its cause says why.
func (p *Primary) Context() context.Context { return p.ctx }

// Abort ends that context.
func (p *Primary) Abort(cause error) { p.cancel(cause) }

// Status describes each database.
func (p *Primary) Status() (all []monitor.Database) {
	fault := errors.New("the replica is away, and has been since the start")
	book := p.office.Book()
	if book != nil {
		fault = book.Fault()
	}
	for _, m := range p.all() {
		if d, ok := m.status(book, fault); ok {
			all = append(all, d)
		}
	}
	if len(all) == 0 && fault != nil { // an empty directory must not look healthy for want of a database
		all = append(all, monitor.Describe(p.Home.Path, 0, 0, time.Time{}, fault))
	}
	slices.SortFunc(all, func(a, b monitor.Database) int { return strings.Compare(a.Path, b.Path) })
	return all
}

// Tidy waits for the keeper's first pass, which an application that fails at once would otherwise always cut short.
func (p *Primary) Tidy(ctx context.Context) {
	if p.office.Book() == nil {
		return
	}
	select {
	case <-p.keeper.Passed():
	case <-p.ctx.Done():
	case <-ctx.Done():
	}
}

var errStopping = errors.New("replication has stopped")

// Finish uploads the last commits. The application must have ended. [Primary.Close] must follow.
func (p *Primary) Finish(ctx context.Context) error {
	p.stopChores(errStopping)
	p.stopServing()
	p.working.Wait()
	if p.office.Book() == nil {
		return errors.New("the replica is away, and has been since the start")
	}
	return errors.Join(p.discover(), p.each(func(m *member) error { return m.finish(ctx) }))
}

// Close leaves each database so that the next start can continue from it.
func (p *Primary) Close() {
	p.cancel(errStopping)
	p.stopServing()
	p.working.Wait()
	_ = p.each(func(m *member) error {
		return m.with(context.Background(), func() error { m.sleep(); return nil })
	})
}
