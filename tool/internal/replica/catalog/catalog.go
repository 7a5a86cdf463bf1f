// Package catalog knows the databases of a replica, and how far each has come.
//
// With one database, that is all in the lease record. With a directory, the record names a
// catalog, which never changes, and itself lists only the databases that have changed since.
package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// ErrEmpty is a replica in which no term is ready.
var ErrEmpty = errors.New("it holds no database")

// Histories are by their ID.
type Histories map[string]lease.History

// Sorted returns them by name, and those of one name oldest first.
func (all Histories) Sorted() []lease.History {
	return slices.SortedFunc(maps.Values(all), func(a, b lease.History) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), a.Began.Compare(b.Began))
	})
}

// At returns the databases that existed at a time, or with a zero time those that exist.
func (all Histories) At(t time.Time) []lease.History {
	return slices.DeleteFunc(all.Sorted(), func(h lease.History) bool {
		if t.IsZero() || h.ID == "" {
			return !h.Ended.IsZero()
		}
		return h.Began.After(t) || !h.Ended.IsZero() && !h.Ended.After(t)
	})
}

// Choose returns the databases that existed at a time or, given a name, the last one that had it by then.
func (all Histories) Choose(name string, t time.Time) (chosen []lease.History, err error) {
	if name == "" {
		if chosen = all.At(t); len(chosen) == 0 && !t.IsZero() {
			err = fmt.Errorf("nothing is kept from %s", t.UTC().Format(time.RFC3339))
		}
		return chosen, err
	}
	if _, single := all[""]; single {
		return nil, errors.New("it holds one database and not a directory; leave out --name")
	}
	for _, h := range all.Sorted() {
		if h.Name == name && (chosen == nil || t.IsZero() || !h.Began.After(t)) {
			chosen = []lease.History{h}
		}
	}
	if chosen == nil {
		err = fmt.Errorf("it has no database named %q; `litepace restore --list` shows their names", name)
	}
	return chosen, err
}

// NewID returns the ID for a new history. It is in lower case, for file systems that ignore that.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// Identity is what the stamp in a database says about where it belongs.
func Identity(replica, history string) string { return strings.TrimSuffix(replica+"/"+history, "/") }

// CheckKind refuses a replica of a directory for one database, and the other way round.
func CheckKind(record lease.Record, directory bool) error {
	switch {
	case len(record.Terms) == 0 || directory == (record.Directory != nil):
		return nil
	case directory:
		return fmt.Errorf("%w: it holds one database and not a directory; use --db, or another --replica", store.ErrUnusable)
	}
	return fmt.Errorf("%w: it holds a directory of databases; use --dir, or --name to restore or follow one of them", store.ErrUnusable)
}

// Reader keeps the last catalog that it has read. It is for one goroutine.
type Reader struct {
	Store store.Store

	key  string
	base []lease.History
}

// Read reads the record and its databases.
func (r *Reader) Read(ctx context.Context) (record lease.Record, all Histories, err error) {
	for range 3 { // a primary replaces the catalog as we read
		if record, _, err = lease.Read(ctx, r.Store); err == nil {
			all, err = r.Of(ctx, record)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return record, all, err
}

// Of returns the databases of a record.
func (r *Reader) Of(ctx context.Context, record lease.Record) (Histories, error) {
	all := Histories{}
	if record.Directory == nil {
		if terms := record.Ready(); len(terms) > 0 {
			all[""] = lease.History{Terms: terms}
		}
		return all, nil
	}
	if key := record.Directory.Catalog; key != r.key {
		base, err := load(ctx, r.Store, key)
		if err != nil {
			return nil, fmt.Errorf("its list of databases, %s, is missing or damaged: %w", key, err)
		}
		r.key, r.base = key, base
	}
	for _, h := range slices.Concat(r.base, record.Directory.Changed) {
		switch {
		case len(h.Terms) == 0:
			delete(all, h.ID)
		case !supervisor.Replicable(h.Name) || !supervisor.Replicable(h.ID): // both become paths
			return nil, fmt.Errorf("%w: its list of databases is damaged: it names %q", store.ErrUnusable, h.Name)
		default:
			all[h.ID] = h
		}
	}
	return all, nil
}

func load(ctx context.Context, s store.Store, key string) (base []lease.History, err error) {
	if key == "" {
		return nil, nil
	}
	body := store.Download(ctx, s, key, 0)
	defer body.Close()
	content, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(key, suffixOf(content)) {
		return nil, errors.New("its checksum is wrong")
	}
	return base, json.Unmarshal(content, &base)
}

func suffixOf(content []byte) string { return fmt.Sprintf("-%.8x.json", sha256.Sum256(content)) }
