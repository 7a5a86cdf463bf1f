package primary

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/standby"
	"github.com/litepace/litepace/tool/internal/replica/store"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

// member is one name. It is awake, or rests, or is no database yet, or has a fault.
type member struct {
	p         *Primary
	name      string
	site      *site.Site
	log       *slog.Logger
	libraries stream.Libraries
	holds     int          // guarded by p.mu
	users     atomic.Int32 // processes that have said that they have it open
	calls     atomic.Int32 // that are using the stream, which must stay open

	busy    chan struct{} // full while the fields below are in use
	rest    *site.Fingerprint
	other   site.Fingerprint // of a file that is not a database
	retryAt time.Time
	left    bool // another member may have its name now

	mu     sync.Mutex // to write these, busy is needed as well
	stream *stream.Stream
	asOf   time.Time
	fault  error
}

// large databases stay awake, since a checkpoint by another program would cost one that rests a whole upload.
const large = 64 << 20

func newMember(p *Primary, name string) *member {
	m := &member{p: p, name: name, site: p.Home.Site(name), log: p.Log, busy: make(chan struct{}, 1), asOf: time.Now()}
	if name != "" {
		m.log = p.Log.With("name", name)
	}
	return m
}

func (m *member) with(ctx context.Context, do func() error) error {
	select {
	case m.busy <- struct{}{}:
		defer func() { <-m.busy }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *member) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *member) staysAwake() bool { return !m.p.Home.Directory || m.site.Size() >= large }

// history has no terms if nothing has been uploaded. Without the store, it is what the position says.
func (m *member) history() lease.History {
	if book := m.p.office.Book(); book != nil {
		return book.Named(m.name)
	}
	p := m.site.Position()
	if site.ReplicaOf(p.Identity) != m.p.replica || p.Chain == 0 {
		return lease.History{}
	}
	first, _ := m.site.Changes().Range()
	_, id, _ := strings.Cut(p.Identity, "/")
	return lease.History{ID: id, Name: m.name, Terms: []lease.Term{
		{Number: p.Chain}, {Number: p.Term, TXID: max(p.TXID, max(first, 1)-1), Continues: true},
	}}
}

// start makes the file current. In a directory, a fault of one database keeps no other from being served.
func (m *member) start(ctx context.Context, copies *standby.Copies) error {
	var uploads bool
	err := m.with(ctx, func() (err error) {
		if err = m.dropIfEnded(); err == nil {
			uploads, err = m.wake(ctx, atStart, copies)
		}
		return m.note(err)
	})
	if err != nil && m.p.Home.Directory && !store.IsAway(err) && ctx.Err() == nil {
		return nil
	} else if err != nil || !uploads || m.p.office.Book() == nil {
		return err
	}
	if err := m.stream.SyncOrGiveUp(ctx); err != nil {
		return fmt.Errorf("cannot replicate to %s: %w", m.p.office.Book().Store, err)
	}
	if m.p.awake.Load() <= crowd {
		return nil
	}
	return m.with(ctx, func() error { m.sleep(); return nil })
}

func (m *member) note(fault error) error {
	if fault != nil && m.fault == nil && m.p.Home.Directory && m.p.ctx.Err() == nil {
		m.log.Error("cannot replicate a database", "error", fault)
	}
	m.set(func() { m.fault = fault })
	m.retryAt = time.Now().Add(retryFaultsEvery)
	return fault
}

// look makes sure that every commit so far is in the replica, or that there is a stream to take it there.
func (m *member) look(ctx context.Context) error {
	if m.stream != nil {
		if m.stream.CheckFile() == nil || !m.p.Home.Directory {
			return nil
		}
		m.stream.Close()
		m.setStream(nil)
	}
	if m.left || m.isStill() {
		return nil
	}
	_, err := m.wake(ctx, onChange, nil)
	return m.note(err)
}

func (m *member) isStill() bool {
	now := time.Now()
	still := m.rest != nil && m.site.Still(*m.rest) || m.other.Size > 0 && m.site.Still(m.other)
	if still {
		m.set(func() { m.asOf = now })
	}
	return still
}

func (m *member) setStream(s *stream.Stream) {
	if s != nil {
		m.p.awake.Add(1)
	} else {
		m.p.awake.Add(-1)
	}
	m.set(func() {
		if s == nil {
			_, m.asOf, _ = m.stream.Status()
		}
		m.stream = s
	})
}

// sleep closes the stream, if there is one.
func (m *member) sleep() {
	if m.stream == nil {
		return
	}
	var err error
	if m.rest, err = m.stream.Rest(context.Background()); err != nil && m.site.Exists() {
		m.log.Warn("cannot fold the WAL into the database", "error", err)
	}
	m.setStream(nil)
}

// use calls do with the stream, which is nil if there is nothing to upload. With wake, it is nil only if there is no database.
func (m *member) use(ctx context.Context, wake bool, do func(*stream.Stream) error) error {
	var s *stream.Stream
	err := m.with(ctx, func() error {
		err := m.look(ctx)
		if err == nil && wake && m.rest != nil {
			_, err = m.wake(ctx, forUse, nil)
		}
		if s = m.stream; err == nil {
			m.calls.Add(1)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer m.calls.Add(-1)
	return do(s)
}

// sync is the library's Sync. Unlike an upload, it also waits until the replica can be restored.
func (m *member) sync(ctx context.Context) error {
	book, err := m.p.office.Await(ctx)
	if err != nil {
		return err
	}
	err = m.use(ctx, false, func(s *stream.Stream) error {
		if s == nil {
			return book.Confirm(ctx)
		}
		return s.Sync(ctx)
	})
	if err != nil {
		return err
	}
	return m.p.keeper.AwaitWhole(ctx, book.Named(m.name).ID)
}

// finish uploads all that is left. A database that has a fault has been logged, and stays as it is.
func (m *member) finish(ctx context.Context) error {
	return m.with(ctx, func() error {
		if m.p.ctx.Err() == nil && m.fault == nil {
			if err := m.look(ctx); err != nil {
				return err
			}
		}
		if m.stream == nil {
			return nil
		}
		if err := m.stream.Seal(context.WithoutCancel(ctx)); err != nil {
			m.log.Warn("cannot mark the database as cleanly closed", "error", err)
		}
		return m.stream.Sync(ctx)
	})
}
