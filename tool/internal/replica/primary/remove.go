package primary

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/standby"
)

// dropIfEnded keeps a database that was removed elsewhere, or in a crash, from coming back as a new one.
func (m *member) dropIfEnded() error {
	book := m.p.office.Book()
	if book == nil || !book.Directory || len(book.Named(m.name).Terms) > 0 {
		return nil
	}
	p, record := m.site.Position(), book.Record()
	replica, id, _ := strings.Cut(p.Identity, "/")
	h := book.Get(id)
	current, _ := record.Current()
	switch {
	case replica != book.Replica, len(h.Terms) == 0 && (p.Term == 0 || p.Term >= current.Number):
		return nil
	case len(h.Terms) > 0 && m.site.IsSpare(p, h):
		return m.site.Delete()
	}
	return m.setAside()
}

// remove ends the history, and only then deletes the files.
func (m *member) remove(ctx context.Context) error {
	book, err := m.p.office.Await(ctx)
	if err != nil {
		return err
	}
	return m.with(ctx, func() error {
		if !m.awaitUnused(ctx) {
			return errors.New("the database is open; close it first")
		}
		// One that cannot be replicated must still be removable.
		if m.look(ctx) == nil && m.stream != nil {
			if err := m.stream.Sync(ctx); err != nil {
				return err
			}
		}
		if m.stream != nil {
			m.stream.Close()
			m.setStream(nil)
		}
		if err := m.site.CheckUnused(); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		if h := book.Named(m.name); len(h.Terms) > 0 {
			book.Update(h.ID, func(h *lease.History) { h.Ended = time.Now().UTC() })
			standby.Drop(m.p.Home, h)
		}
		// The end cannot be taken back, so nobody's impatience may leave the files in place.
		if err := book.Confirm(m.p.ctx); err != nil {
			return err
		}
		m.rest = nil
		m.log.Info("removed a database")
		return m.note(m.site.Delete())
	})
}
