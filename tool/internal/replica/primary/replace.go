package primary

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/standby"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// replace puts the replica's database in place of the local one. The file is replaced only by a whole one.
func (m *member) replace(ctx context.Context, h lease.History, verdict site.Verdict, copies *standby.Copies) error {
	book := m.p.office.Book()
	if book == nil {
		return fmt.Errorf("%s must be restored, because %s, but the replica is away", m.site.Path, verdict.Why)
	}
	if !m.awaitUnused(ctx) {
		return fmt.Errorf("%s was deleted or replaced while in use; it is restored once it is closed", m.site.Path)
	}
	level := slog.LevelInfo
	if copies != nil && m.p.Home.Directory {
		level = slog.LevelDebug // there may be thousands
	}
	m.log.Log(ctx, level, "restoring from the replica", "because", verdict.Why)
	path, err := copies.Claim(ctx, book.Replica, h)
	if errors.Is(err, standby.ErrNoCopy) {
		if path, err = m.p.Home.Scratch(); err == nil {
			_, err = Fetch(ctx, book.Store, h, time.Time{}, path, false, m.log)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot restore from %s: %w", book.Store, err)
	}
	defer os.Remove(path)
	restored := Restored(book.Store, h, path)
	restored.Overwrite = verdict.Spare && m.p.Home.Directory
	fingerprint := site.Mark(path)
	if err := m.logAside(m.site.Install(restored)); err != nil {
		return err
	}
	place := history.Place{Identity: catalog.Identity(book.Replica, h.ID), Chain: h.Chain(), TXID: h.Last().TXID}
	return m.site.SetRestored(place, h.Last().Number, fingerprint, true)
}

// Fetch restores into a new file, and has SQLite check that.
func Fetch(ctx context.Context, s store.Store, h lease.History, at time.Time, path string, thorough bool, log *slog.Logger) (history.Point, error) {
	point, err := history.Restore(ctx, s, h, at, path)
	if err == nil {
		err = site.Check(ctx, path, thorough)
	}
	if errors.Is(err, site.ErrUnchecked) {
		log.Warn("only the checksums of the restored database were verified", "because", err)
		return point, nil
	} else if err != nil {
		_ = os.Remove(path) // there may be none
	}
	return point, err
}

// Restored says whose mode and owner a restored file gets. The record of a file:// replica has those of its one database.
func Restored(s store.Store, h lease.History, path string) site.Restored {
	restored := site.Restored{Path: path, Mode: h.Last().Mode}
	if h.ID == "" {
		restored.Model = s.Path(store.RecordName)
	}
	return restored
}

// awaitUnused allows for a conversation that has just ended.
func (m *member) awaitUnused(ctx context.Context) bool {
	for range 100 {
		if m.users.Load() == 0 || !lease.Sleep(ctx, 5*time.Millisecond) {
			break
		}
	}
	return m.users.Load() == 0
}

func (m *member) setAside() error { return m.logAside(m.site.SetAside()) }

func (m *member) logAside(dir string, err error) error {
	if dir != "" {
		m.log.Warn("set the old local database aside; delete it once it is not needed", "in", dir)
	}
	return err
}
