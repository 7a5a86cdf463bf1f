package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Book is the holder's view of the databases. A change is stored by the next write of the record.
type Book struct {
	*lease.Holder
	Store     store.Store
	Replica   string
	Term      int64
	Directory bool

	mu      sync.Mutex
	all     Histories
	ids     map[string]string // of the databases that have not ended, by name
	changed map[string]uint64 // since the catalog, and by which edit
	edits   uint64
}

// Open reads the catalog of a lease that has just been taken.
func Open(ctx context.Context, holder *lease.Holder, s store.Store) (*Book, error) {
	record := holder.Record()
	all, err := (&Reader{Store: s}).Of(ctx, record)
	b := &Book{
		Holder: holder, Store: s, Replica: record.Replica, Term: record.Last().Number,
		Directory: record.Directory != nil, all: all, ids: map[string]string{}, changed: map[string]uint64{},
	}
	for _, h := range all.At(time.Time{}) {
		b.ids[h.Name] = h.ID
	}
	if b.Directory {
		for _, h := range record.Directory.Changed {
			b.changed[h.ID] = 0
		}
	}
	return b, err
}

// All returns a copy.
func (b *Book) All() Histories {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.all)
}

// Get returns a history, which has no terms if nothing of it has been uploaded.
func (b *Book) Get(id string) lease.History {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.all[id]
}

// Update changes a history, whose terms are a copy. One that is left without terms is forgotten.
func (b *Book) Update(id string, change func(*lease.History)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.all[id]
	h.ID, h.Terms = id, slices.Clone(h.Terms)
	if change(&h); len(h.Terms) > 0 {
		b.all[id] = h
	} else {
		delete(b.all, id)
	}
	if len(h.Terms) > 0 && h.Ended.IsZero() {
		b.ids[h.Name] = id
	} else if b.ids[h.Name] == id {
		delete(b.ids, h.Name)
	}
	b.edits++
	b.changed[id] = b.edits
	b.Amend(b.write)
}

func (b *Book) write(r *lease.Record) {
	if !b.Directory {
		own := *r.Last()
		if r.Terms = slices.Clone(b.all[""].Terms); b.all[""].Last().Number != b.Term {
			r.Terms = append(r.Terms, own)
		}
		return
	}
	r.Directory.Changed = nil
	for _, id := range slices.Sorted(maps.Keys(b.changed)) {
		h := b.all[id]
		h.ID = id
		r.Directory.Changed = append(r.Directory.Changed, h)
	}
}

// Crowded reports whether so many databases have changed that a new catalog is worth its upload.
func (b *Book) Crowded() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.changed) > max(64, len(b.all)/8)
}

// Rewrite stores a new catalog, and returns it once the record names it.
func (b *Book) Rewrite(ctx context.Context) (store.Object, error) {
	b.mu.Lock()
	all, edits := maps.Clone(b.all), b.edits
	b.mu.Unlock()
	content, err := json.Marshal(all.Sorted())
	if err != nil {
		return store.Object{}, err
	}
	key := fmt.Sprintf("%s/%08d-%d%s", store.CatalogsDir, b.Term, edits, suffixOf(content))
	stored, err := b.Store.Put(ctx, key, bytes.NewReader(content))
	if err != nil {
		return stored, err
	}
	b.mu.Lock()
	maps.DeleteFunc(b.changed, func(_ string, edit uint64) bool { return edit <= edits })
	b.Amend(func(r *lease.Record) {
		r.Directory.Catalog = key
		b.write(r)
	})
	b.mu.Unlock()
	return stored, b.Confirm(ctx)
}

// WrittenBefore reports whether a catalog is from this term or an earlier one. A successor's are not ours to delete.
func (b *Book) WrittenBefore(key string) bool {
	var term int64
	_, err := fmt.Sscanf(key, store.CatalogsDir+"/%d-", &term)
	return err == nil && term <= b.Term
}

// SetAsOf tells followers, with the next write, that the record names every commit from before a time.
func (b *Book) SetAsOf(asOf time.Time) {
	if b.Directory {
		b.Amend(func(r *lease.Record) { r.Last().AsOf = asOf })
		return
	}
	b.Update("", func(h *lease.History) {
		if last := h.Last(); last.Number == b.Term && last.AsOf.Before(asOf) {
			h.Terms[len(h.Terms)-1].AsOf = asOf
		}
	})
}

// Named returns the database that has a name now. It has no terms if there is none.
func (b *Book) Named(name string) lease.History {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.all[b.ids[name]]
}

// MarkReady is for a directory, whose term has no upload of its own to do that.
func (b *Book) MarkReady() {
	b.Amend(func(r *lease.Record) { r.Last().Ready, r.Last().AsOf = true, time.Now().UTC() })
}
