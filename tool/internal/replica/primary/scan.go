package primary

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/site"
)

const (
	restAfter = 10 * time.Second
	// With more than crowd awake, which each hold connections and memory, they rest sooner.
	crowd, restInCrowdAfter = 100, time.Second
	retryFaultsEvery        = 2 * time.Second
)

// scanLoop wakes the databases that have changed, and lets idle ones rest.
func (p *Primary) scanLoop() {
	var slow errgroup.Group
	slow.SetLimit(parallel)
	defer func() { _ = slow.Wait() }() // each notes its own fault
	for delay := time.Duration(0); lease.Sleep(p.chores, delay); {
		began := time.Now()
		if err := p.discover(); err != nil {
			p.Log.Warn("cannot list the directory", "error", err)
		}
		asOf := began
		var work []func()
		for _, m := range p.all() {
			if do := m.glance(); do != nil {
				work = append(work, do)
			}
			if at, _ := m.progress(); at.Before(asOf) {
				asOf = at
			}
		}
		if book := p.office.Book(); book != nil {
			book.SetAsOf(asOf.UTC())
		}
		// However many there are, looking at them takes a twentieth of a core at most.
		delay = max(min(p.Schedule.Sync, time.Second)-time.Since(began), 20*time.Since(began))
		if p.MaxLag > 0 {
			delay = min(delay, p.Schedule.Sync)
		}
		for _, do := range work {
			slow.Go(func() error { do(); return nil })
		}
	}
}

// glance returns what has to be done for a member, if anything.
func (m *member) glance() (do func()) {
	select {
	case m.busy <- struct{}{}:
		defer func() { <-m.busy }()
	default:
		return nil
	}
	switch {
	case !m.p.Home.Directory:
		return nil
	case m.stream != nil && m.stream.Context().Err() == nil:
		if !m.mayRest() {
			return nil
		}
	case m.stream == nil && (m.isStill() || m.fault != nil && time.Now().Before(m.retryAt) || m.leave()):
		return nil
	}
	return func() {
		_ = m.with(m.p.chores, func() error {
			if m.stream != nil && m.mayRest() {
				m.sleep()
				return nil
			}
			return m.look(m.p.chores)
		})
	}
}

func (m *member) mayRest() bool {
	after := restAfter
	if m.p.awake.Load() > crowd {
		after = restInCrowdAfter
	}
	return m.calls.Load() == 0 && m.stream.Idle() >= after && m.stream.Context().Err() == nil && !m.staysAwake()
}

// leave forgets a name that has neither a file nor a history, and that nobody is asking about.
func (m *member) leave() bool {
	if site.FingerprintOf(m.site.Path) != (site.Fingerprint{}) || len(m.history().Terms) > 0 {
		return false
	}
	m.p.mu.Lock()
	defer m.p.mu.Unlock()
	if m.holds == 0 {
		delete(m.p.members, m.name)
		m.left = true
	}
	return m.left
}
