package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/primary"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Restore is what `litepace restore` was told.
type Restore struct {
	Pair
	Name    string    // of one database in a replica of a directory
	At      time.Time // zero for the latest state
	Force   bool      // set an existing file aside
	Promote bool      // make the restored state the replica's current one
	Log     *slog.Logger
}

// Restored is the outcome for one database.
type Restored struct {
	history.Point
	Path    string
	Aside   string // where the old file went
	NewTerm int64  // after a promotion

	history lease.History
	site    *site.Site
	scratch string
}

// atOnce is how many databases of a directory are worked on together.
const atOnce = 8

// Run restores. Until every restored file has been verified, it changes nothing.
func (r Restore) Run(ctx context.Context) (results []Restored, err error) {
	if time.Until(r.At) > time.Minute {
		return nil, fmt.Errorf("%s is in the future; leave out --at for the latest state", r.At.Format(history.TimeFormat))
	}
	if info, err := os.Stat(r.Path); err == nil && !info.IsDir() && !r.Force && !r.Directory {
		return nil, fmt.Errorf("%s exists; choose another --db, or add --force to set it aside", r.Path)
	}
	u, err := openUnit(ctx, r.Pair, r.Log)
	if err != nil {
		return nil, err
	}
	defer u.close()
	if err := u.home.Lock(); err != nil {
		return nil, fmt.Errorf("%s: %w", r.Path, err)
	}
	record, all, err := readCatalog(ctx, u.store)
	if err == nil && r.Name == "" {
		err = u.blame(catalog.CheckKind(record, r.Directory))
	}
	if err != nil {
		return nil, err
	}
	var book *catalog.Book
	if r.Promote {
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSyncTimeout)
			defer cancel()
			err = errors.Join(err, u.stop(ctx))
		}()
		if book, err = u.seize(ctx, record.Directory != nil); err != nil {
			return nil, err
		}
		all = book.All()
	}
	chosen, err := all.Choose(r.Name, r.At)
	if err != nil {
		return nil, u.blame(err)
	}
	if results, err = r.fetch(ctx, u, chosen); err != nil {
		return nil, err
	}
	if err := r.install(u, record, results); err != nil || !r.Promote {
		return results, err
	}
	return results, u.promote(ctx, book, results, r.Directory && r.Name == "")
}

func (r Restore) fetch(ctx context.Context, u *unit, chosen []lease.History) ([]Restored, error) {
	results := make([]Restored, len(chosen))
	for i, h := range chosen {
		results[i] = Restored{Path: r.Path, history: h, site: u.home.Site(h.Name)}
		if r.Directory {
			results[i].Path = filepath.Join(r.Path, h.Name)
		}
		if results[i].site.Exists() && !r.Force {
			return nil, fmt.Errorf("%s exists; choose another place, or add --force to set it aside", results[i].Path)
		}
	}
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(atOnce)
	for i := range results {
		all.Go(func() (err error) {
			result := &results[i]
			if result.scratch, err = u.home.Scratch(); err == nil {
				result.Point, err = primary.Fetch(ctx, u.store, result.history, r.At, result.scratch, true, u.log)
			}
			if err != nil {
				return fmt.Errorf("cannot restore from %w", u.blame(named(result.history, err)))
			}
			return nil
		})
	}
	return results, all.Wait()
}

func named(h lease.History, err error) error {
	if h.Name == "" || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", h.Name, err)
}

// install records where each file comes from, so that `litepace run` can go on from it without a download.
func (r Restore) install(u *unit, record lease.Record, results []Restored) (err error) {
	belongs := r.Directory == (record.Directory != nil)
	for i := range results {
		result := &results[i]
		if result.site.Exists() && !r.Force {
			return fmt.Errorf("%s was created during the restore", result.Path)
		}
		fingerprint := site.Mark(result.scratch)
		if result.Aside, err = result.site.Install(primary.Restored(u.store, result.history, result.scratch)); err != nil {
			return err
		}
		if belongs && result.history.Ended.IsZero() {
			place := history.Place{Identity: catalog.Identity(record.Replica, result.history.ID), Chain: result.Chain, TXID: result.TXID}
			if err := result.site.SetRestored(place, result.Term, fingerprint, false); err != nil {
				return err
			}
		}
	}
	if !belongs {
		return nil
	}
	return u.home.Remember(site.Memory{URL: u.store.String(), Replica: record.Replica})
}

// readCatalog reads a replica that must have been begun.
func readCatalog(ctx context.Context, replica store.Store) (record lease.Record, all catalog.Histories, err error) {
	record, err = store.Retry(ctx, func() (record lease.Record, err error) {
		record, all, err = (&catalog.Reader{Store: replica}).Read(ctx)
		return record, err
	})
	if _, begun := record.Current(); err == nil && !begun {
		err = catalog.ErrEmpty
	}
	if err != nil {
		return record, nil, fmt.Errorf("%s: %w", replica, err)
	}
	return record, all, nil
}
