package replica

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/primary"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// mayStartAlone reports whether --single lets this site serve without the store: it must have served this replica last.
func (u *unit) mayStartAlone() bool {
	memory := u.home.Memory()
	return u.candidate.Single && memory.Served > 0 && memory.URL == u.store.String() && u.home.HoldsData()
}

// startAlone serves the local data, and takes the lease once the store is back.
func (u *unit) startAlone(ctx context.Context, config primary.Config) (*primary.Primary, error) {
	if !u.mayStartAlone() { // it may have changed while another process had the site
		return nil, u.blame(u.fault)
	}
	started, err := primary.StartAlone(ctx, config, u.home.Memory().Replica)
	if err != nil {
		return nil, err
	}
	u.log.Warn("the replica is away; serving the local data, which this machine served last", "replica", u.store.String())
	joining, cancel := context.WithCancel(started.Context())
	ended := make(chan struct{})
	u.stopJoin = func() { cancel(); <-ended }
	go func() {
		defer close(ended)
		if err := u.join(joining, started); err != nil && joining.Err() == nil {
			started.Abort(err)
		}
	}()
	return started, nil
}

func (u *unit) join(ctx context.Context, started *primary.Primary) error {
	memory := u.home.Memory()
	for u.lease() == nil {
		if !lease.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
		if err := u.check(ctx, true); err != nil {
			if _, _, unreadable := u.store.Read(ctx); unreadable == nil && errors.Is(err, store.ErrUnusable) {
				return err // it is back, and is not the replica that it was
			}
			continue
		}
		record := u.candidate.Record()
		current, _ := record.Current()
		if record.Replica != memory.Replica || current.Number > memory.Served || record.Owner != nil && record.Owner.Site != u.candidate.Site {
			memory.Served = 0
			return errors.Join(u.home.Remember(memory), fmt.Errorf("%w: the replica went on to term %d without this machine; its data and the local data are both kept",
				lease.ErrTaken, record.Last().Number))
		}
		if err := u.take(ctx); err != nil {
			return err
		}
	}
	book, err := u.openBook(ctx)
	if err == nil {
		err = started.Join(book)
	}
	if err != nil {
		return err
	}
	u.log.Info("the replica is back")
	return u.remember(book)
}
