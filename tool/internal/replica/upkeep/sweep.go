package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// How often the listing goes on. Each page of a bucket costs money, and a directory only time.
const (
	idlePeriod, busyPeriod, directoryPeriod = 40 * time.Second, 10 * time.Second, 3 * time.Second
	busyPages                               = 5
)

// sweep is a listing of the whole replica, which may take many periods.
type sweep struct {
	from         time.Time // zero between two
	token        string
	finishedFrom time.Time // when the last whole one began
	steppedAt    time.Time
	took         time.Duration
	scrubbed     bool

	others, listed []store.Object // that are not LTX files: in this sweep, and in the last whole one
	catalog        store.Object
	catalogAt      time.Time
}

// advanceSweep reports whether it has finished a listing.
func (k *Keeper) advanceSweep(ctx context.Context) (finished bool, err error) {
	s := &k.sweep
	k.mu.Lock()
	period, pages := idlePeriod, 1
	if k.uploadAt.After(s.steppedAt) && time.Since(k.uploadAt) < busyPeriod/2 {
		period, pages = busyPeriod, busyPages
	}
	k.mu.Unlock()
	if k.book.Store.Path("") != "" {
		period = max(directoryPeriod, 100*s.took)
	}
	first := s.finishedFrom.IsZero()
	if !first && time.Since(s.steppedAt) < period {
		return false, nil
	}
	s.steppedAt = time.Now()
	if s.scrubbed = !s.scrubbed && k.pickForScrub(); s.scrubbed { // in place of a page, so that the rate stays
		return false, nil
	}
	defer func() { s.took = time.Since(s.steppedAt) }()
	for ; !finished && err == nil && (first || pages > 0); pages-- {
		finished, err = k.listPage(ctx)
	}
	return finished, err
}

func (k *Keeper) listPage(ctx context.Context) (finished bool, err error) {
	s, dir := &k.sweep, store.TermsDir
	if k.book.Directory {
		dir = ""
	}
	if s.from.IsZero() {
		s.from, s.token, s.others = time.Now(), "", nil
	}
	asked := time.Now()
	page, next, err := store.ListPage(ctx, k.book.Store, dir, s.token)
	if s.token = next; err != nil {
		s.from = time.Time{}
		return false, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, o := range page {
		name, ok := store.ParseKey(o.Key)
		if !ok {
			s.others = append(s.others, o)
			continue
		}
		files := k.shelf(name.History).files
		switch e := files[name]; {
		case e == nil:
			files[name] = &entry{File: history.File{File: name, Object: o}, seenAt: asked, readAt: o.Time}
		case e.seenAt.After(asked): // uploaded meanwhile
		case e.Tag != o.Tag:
			e.Tag, e.Size, e.seenAt, e.suspect, e.damage = o.Tag, o.Size, asked, true, nil
		default:
			e.seenAt = asked
		}
	}
	if next == "" {
		s.finishedFrom, s.from, s.listed = s.from, time.Time{}, s.others
	}
	return next == "", nil
}

// keepCatalog replaces a catalog that is out of date, missing or changed, and deletes the old ones.
func (k *Keeper) keepCatalog(ctx context.Context, swept bool) (err error) {
	if !k.book.Directory {
		return nil
	}
	s, key := &k.sweep, k.book.Record().Directory.Catalog
	lost := false
	if key != "" && s.catalogAt.Before(s.finishedFrom) {
		i := slices.IndexFunc(s.listed, func(o store.Object) bool { return o.Key == key })
		if lost = i < 0 || s.catalog.Key == key && s.catalog.Tag != s.listed[i].Tag; lost {
			k.log.Warn("the list of databases is missing or has changed; writing a new one", "file", key)
		} else {
			s.catalog = s.listed[i]
		}
	}
	if lost || k.book.Crowded() {
		stored, err := k.book.Rewrite(ctx)
		if err == nil {
			s.catalog, s.catalogAt = stored, time.Now()
		}
		return err
	}
	if !swept {
		return nil
	}
	return k.deleteOthers(ctx, key)
}

func (k *Keeper) deleteOthers(ctx context.Context, catalog string) (err error) {
	var old []string
	marked := false
	for _, o := range k.sweep.listed {
		term, isMarker := parseMarker(o.Key)
		marked = marked || isMarker && term == k.book.Term
		if isMarker && term < k.book.Term || o.Key != catalog && k.book.WrittenBefore(o.Key) {
			old = append(old, o.Key)
		}
	}
	if !marked {
		_, err = k.book.Store.Put(ctx, store.TermDir("", k.book.Term)+markerName, bytes.NewReader([]byte("\n")))
	}
	if err != nil || len(old) == 0 {
		return err
	}
	if err := k.book.Confirm(ctx); err != nil {
		return err
	}
	return k.book.Store.Delete(ctx, old)
}

// The terms of a directory have no files of their own, so the newest leaves this one.
const markerName = "/begun"

func parseMarker(key string) (term int64, ok bool) {
	_, err := fmt.Sscanf(key, store.TermsDir+"/%d", &term)
	return term, err == nil && strings.HasSuffix(key, markerName)
}

// CheckTerm refuses a term whose number has been used, which shows that an old lease record was put back.
func CheckTerm(ctx context.Context, book *catalog.Book) error {
	used, err := store.Retry(ctx, func() (bool, error) {
		if !book.Directory {
			return book.Store.Holds(ctx, store.TermDir("", book.Term))
		}
		page, _, err := book.Store.List(ctx, store.TermsDir, "")
		return slices.ContainsFunc(page, func(o store.Object) bool {
			term, ok := parseMarker(o.Key)
			return ok && term >= book.Term
		}), err
	})
	if used {
		err = errors.Join(err, fmt.Errorf("term %d already has files, so the lease record is older than they are; put back its latest version", book.Term))
	}
	return err
}
