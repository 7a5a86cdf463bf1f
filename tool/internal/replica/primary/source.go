package primary

import (
	"context"
	"errors"
	"os"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

// source serves the keeper.
type source struct{ *Primary }

func (s source) Scratch() (string, error) { return s.Home.Scratch() }

func (s source) Merged(h lease.History, upTo ltx.TXID) {
	m, release := s.hold(h.Name)
	defer release()
	_ = m.with(s.chores, func() error { // the next merge, or the next start, tries again
		if m.history().ID == h.ID {
			m.site.Changes().Forget(upTo)
		}
		return nil
	})
}

func (s source) Snapshot(ctx context.Context, h lease.History, to *os.File) (txid ltx.TXID, err error) {
	m, release := s.hold(h.Name)
	defer release()
	err = m.use(ctx, true, func(s *stream.Stream) (err error) {
		if s == nil || s.ID != h.ID {
			return errors.New("the database has been removed")
		}
		txid, err = s.Snapshot(ctx, to)
		return err
	})
	return txid, err
}
