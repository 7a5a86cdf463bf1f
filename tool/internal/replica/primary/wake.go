package primary

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/standby"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

// occasion is why a database is woken.
type occasion int

const (
	atStart occasion = iota
	onChange
	forUse // even if it has not changed
)

// wake opens a stream, unless the database turns out to need none. It reports whether a start should wait for its upload.
func (m *member) wake(ctx context.Context, why occasion, copies *standby.Copies) (uploads bool, err error) {
	began := time.Now()
	m.rest, m.other = nil, site.Fingerprint{}
	h := m.history()
	if len(h.Terms) == 0 {
		return m.adopt(began)
	}
	if m.p.Home.Directory {
		if err := m.site.Enlist(); err != nil {
			return false, err
		}
	}
	verdict, err := m.judge(ctx, h)
	if err == nil && verdict.Course == site.Replace {
		if err = m.replace(ctx, h, verdict, copies); err == nil {
			verdict, err = m.judge(ctx, h)
		}
	} else if err == nil && !m.p.Home.Directory {
		m.log.Info("the local database is current")
	}
	if err != nil {
		return false, err
	}
	if rest := verdict.Position.Rest; verdict.Course == site.Continue && rest != nil && why != forUse && !m.staysAwake() &&
		(rest.Needed <= h.Last().TXID || m.p.office.Book() == nil) && m.site.Still(rest.Fingerprint) {
		m.rest = &rest.Fingerprint
		m.set(func() { m.asOf = began })
		return false, nil
	}
	// Later in a term the keeper may have written files for the old chain, and two chains must not share a term.
	newChain := verdict.Course != site.Continue && why == atStart && m.p.office.Book() != nil
	if verdict.Course != site.Continue {
		m.log.Info("uploading the whole database", "because", verdict.Why)
	}
	end := h.Last()
	parent := history.Point{Chain: h.Chain(), Term: end.Number, TXID: end.TXID}
	return newChain || !m.p.Home.Directory, m.open(h.ID, stream.Origin{Parent: parent, NewChain: newChain, Verdict: verdict})
}

func (m *member) judge(ctx context.Context, h lease.History) (site.Verdict, error) {
	verdict, err := m.site.Judge(ctx, catalog.Identity(m.p.replica, h.ID), h)
	if err != nil {
		err = fmt.Errorf("%s: %w", m.site.Path, err)
	}
	return verdict, err
}

// adopt begins the history of a database that the replica does not know.
func (m *member) adopt(began time.Time) (uploads bool, err error) {
	id := ""
	switch {
	case m.p.Home.Directory:
		if fingerprint := site.FingerprintOf(m.site.Path); !m.site.IsDatabase() {
			m.other = fingerprint
			m.set(func() { m.asOf = began })
			return false, nil
		}
		id, err = catalog.NewID(), m.site.Enlist()
	case m.p.office.Book() == nil:
		err = errors.New("nothing of the local database is known to be in the replica")
	case !m.site.Exists():
		err = m.setAside() // a WAL without its database
	}
	if err == nil {
		err = m.open(id, stream.Origin{NewChain: true, Verdict: site.Verdict{Course: site.Snapshot}})
	}
	return err == nil, err
}

// errJoined is a verdict that was reached without the store, just before that came back.
var errJoined = errors.New("the replica has just come back; trying again")

func (m *member) open(id string, origin stream.Origin) error {
	m.p.joining.RLock()
	defer m.p.joining.RUnlock()
	if h := m.history(); h.Last().TXID != origin.Parent.TXID {
		return errJoined
	}
	watch := 250 * time.Millisecond
	if m.staysAwake() {
		watch = 25 * time.Millisecond
	}
	s, err := stream.Open(m.p.ctx, stream.Config{
		Site: m.site, Name: m.name, ID: id, Identity: catalog.Identity(m.p.replica, id), Office: m.p.office,
		Libraries: &m.libraries, Interval: m.p.Schedule.Sync, Watch: watch, AsOf: m.asOf, Log: m.log,
	}, origin)
	if err != nil {
		return err
	}
	if m.setStream(s); !m.p.Home.Directory {
		context.AfterFunc(s.Context(), func() { m.p.cancel(context.Cause(s.Context())) })
	}
	return nil
}
