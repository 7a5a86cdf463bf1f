package stream

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/site"
)

// Idle says for how long there has been nothing to upload. It is zero during a read that would defeat Rest.
func (s *Stream) Idle() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.captured.txid != s.confirmed.txid || s.wal.Reading() {
		return 0
	}
	return time.Since(s.changedAt)
}

// Seal stamps the file as holding all that has been captured, so that it is trusted even if its WAL goes.
func (s *Stream) Seal(ctx context.Context) (err error) {
	s.capturing.Lock()
	defer s.capturing.Unlock()
	if err := s.CheckFile(); err != nil {
		return err
	}
	var sealed ltx.TXID
	s.seal.needed, err = s.wal.WriteLast(ctx, func(db *sql.DB, as ltx.TXID) error {
		sealed = as
		return site.Stamp{Replica: s.Identity, Term: s.position.Term, Parent: s.position.Term, ParentTXID: as, Closed: true}.Write(ctx, db)
	})
	if err == nil {
		s.seal.txid = sealed
	}
	return err
}

// Rest closes the stream without another upload, and leaves the database so that the next stream can
// continue from it. If the result is not nil, the replica lacks nothing while the database has that fingerprint.
func (s *Stream) Rest(ctx context.Context) (*site.Fingerprint, error) {
	s.halt()
	err := s.CheckFile()
	if err == nil && s.seal.txid == 0 {
		err = s.Seal(ctx)
	}
	if err == nil {
		err = s.wal.Settle(ctx, func(last ltx.TXID) error {
			rest := &site.Rest{Fingerprint: site.Mark(s.Site.Path), Needed: last}
			if last == s.seal.txid {
				rest.Needed = s.seal.needed
			}
			s.position.Rest = rest
			return s.Site.SetPosition(s.position)
		})
	}
	if s.Close(); err != nil {
		return nil, err
	}
	s.Site.Changes().Forget(s.confirmed.txid)
	if err := s.Site.Fold(ctx); err != nil || s.position.Rest.Needed > s.confirmed.txid {
		return nil, err
	}
	return &s.position.Rest.Fingerprint, nil
}

func (s *Stream) halt() {
	s.cancel(errors.New("replication has stopped"))
	s.running.Wait()
}

// Close stops at once, and leaves the database as a crash would.
func (s *Stream) Close() {
	if s.halt(); s.wal != nil {
		s.wal.Close()
	}
}
