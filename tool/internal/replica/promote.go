package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

const promoteLease = 10 * time.Second

// seize takes a lease that is free or runs out, and refuses one that is being renewed.
func (u *unit) seize(ctx context.Context, directory bool) (*catalog.Book, error) {
	if directory != u.home.Directory {
		return nil, errors.New("to promote one database of a directory, give that directory with --dir, and its --name")
	}
	if err := u.prepare(ctx, lease.Candidate{Time: promoteLease}, true); err != nil {
		return nil, err
	}
	if _, err := u.lockSite(); err != nil {
		return nil, err
	}
	for heartbeat := uint64(0); ; {
		free, err := u.look(ctx)
		if err == nil && free {
			err = u.take(ctx)
		}
		switch record := u.candidate.Record(); {
		case err != nil:
			return nil, err
		case u.holder != nil:
			return u.openBook(ctx)
		case record.Owner == nil:
		case heartbeat == 0:
			heartbeat = record.Heartbeat
			u.log.Info("waiting for the lease to run out", "primary", record.Owner.Name)
		case heartbeat != record.Heartbeat:
			return nil, u.blame(fmt.Errorf("%s is its primary; stop the standbys and then that, before you promote", record.Owner.Name))
		}
		if !lease.Sleep(ctx, lookEvery) {
			return nil, ctx.Err()
		}
	}
}

// promote starts a new chain from each restored file. With whole, the databases that were not restored end.
func (u *unit) promote(ctx context.Context, book *catalog.Book, results []Restored, whole bool) error {
	office := stream.NewOffice()
	office.Open(book, func(history.File, string) {})
	all, failed := errgroup.WithContext(ctx)
	all.SetLimit(atOnce)
	for i := range results {
		results[i].NewTerm = book.Term
		all.Go(func() error { return named(results[i].history, u.promoteOne(failed, office, results[i])) })
	}
	if err := all.Wait(); err != nil || !book.Directory {
		return u.blame(err)
	}
	for _, h := range book.All().At(time.Time{}) {
		if whole && !slices.ContainsFunc(results, func(r Restored) bool { return r.history.Name == h.Name }) {
			book.Update(h.ID, func(h *lease.History) { h.Ended = time.Now().UTC() })
		}
	}
	book.MarkReady()
	return u.blame(book.Confirm(ctx))
}

func (u *unit) promoteOne(ctx context.Context, office *stream.Office, from Restored) error {
	book := office.Book()
	id := book.Named(from.history.Name).ID
	if book.Directory && id == "" {
		id = catalog.NewID()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(book.Context(), func() { cancel(book.Err()) })()
	s, err := stream.Open(ctx, stream.Config{
		Site: from.site, Name: from.history.Name, ID: id, Identity: catalog.Identity(book.Replica, id), Office: office,
		Libraries: new(stream.Libraries), Interval: time.Second, Watch: time.Second, Log: u.log,
	}, stream.Origin{Parent: from.Point, NewChain: true, Verdict: site.Verdict{Course: site.Snapshot}})
	if err != nil {
		return err
	}
	if err = s.Seal(ctx); err == nil {
		err = s.SyncOrGiveUp(ctx)
	}
	_, unrested := s.Rest(context.WithoutCancel(ctx))
	return errors.Join(err, unrested)
}
