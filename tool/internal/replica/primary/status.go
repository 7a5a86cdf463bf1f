package primary

import (
	"cmp"
	"fmt"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
)

// progress returns the time up to which the replica has every commit.
func (m *member) progress() (asOf time.Time, fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stream == nil {
		return m.asOf, m.fault
	}
	_, asOf, fault = m.stream.Status()
	return asOf, fault
}

// status leaves out a name that is no database.
func (m *member) status(book *catalog.Book, shared error) (d monitor.Database, ok bool) {
	asOf, fault := m.progress()
	m.mu.Lock()
	s := m.stream
	m.mu.Unlock()
	var term int64
	var txid ltx.TXID
	var checkedAt time.Time
	var broken error
	if book != nil {
		h := book.Named(m.name)
		if len(h.Terms) == 0 && s == nil && fault == nil {
			return d, false
		}
		term, txid = book.Term, h.Last().TXID
		checkedAt, broken = m.p.keeper.Status(h.ID)
	}
	if s != nil {
		txid, _, _ = s.Status()
	}
	// An upload that hangs gives no error for a while.
	if lag := time.Since(asOf); fault == nil && lag > cmp.Or(m.p.MaxLag, max(5*time.Second, 3*m.p.Schedule.Sync)) {
		fault = fmt.Errorf("the replica is %v behind", lag.Round(100*time.Millisecond))
	}
	d = monitor.Describe(m.site.Path, term, uint64(txid), asOf, cmp.Or(broken, shared, fault))
	d.CheckedAt = checkedAt
	return d, true
}
