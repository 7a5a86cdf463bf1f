// Package lease decides who the primary is, through one record in the replica.
//
// The record changes only by compare-and-swap, and every write differs from the one before.
// Its holder stops serving before the lease time has passed since its last write began. Anyone
// else takes it only after seeing it unchanged for the lease time. So the clocks of two machines
// need to tick at nearly the same rate, but never to agree.
//
// The data is safe even if that fails: each term writes its own files, and only the transactions
// up to the term's TXID in the record count. Taking the lease freezes that number.
package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Format is the version of the record. It is never deleted, so term numbers never repeat.
// In format 1 every term began with a snapshot. Taking the lease raises the version.
const Format = 2

// Record is the content of lease.json.
type Record struct {
	Format    int    `json:"format"`
	Replica   string `json:"replica"` // random, and the same for as long as the record exists
	Owner     *Owner `json:"owner"`   // nil once released
	Heartbeat uint64 `json:"heartbeat"`
	Terms     []Term `json:"terms"` // oldest first; the last is the owner's
	// Directory is set in a replica of many databases. Its terms then name no transactions.
	Directory *Directory `json:"directory,omitempty"`
}

// Directory lists the databases of a directory. Most are in a catalog, so that the record stays small.
type Directory struct {
	Catalog string `json:"catalog,omitzero"`
	// Changed overrides the catalog. An entry without terms has been forgotten.
	Changed []History `json:"changed,omitempty"`
}

// History is the life of one database. Its slice of terms is replaced, and never changed in place.
type History struct {
	ID    string    `json:"id"` // like Name, empty in a replica of one database
	Name  string    `json:"name"`
	Terms []Term    `json:"terms"` // ready ones, oldest first; those in which it did not change are left out
	Began time.Time `json:"began,omitzero"`
	Ended time.Time `json:"ended,omitzero"`
}

// Last is the newest term, or zero if there is none.
func (h History) Last() (t Term) {
	if len(h.Terms) > 0 {
		t = h.Terms[len(h.Terms)-1]
	}
	return t
}

// Chain returns the number of the term whose snapshot the last transaction descends from.
func (h History) Chain() int64 {
	for _, term := range slices.Backward(h.Terms) {
		if !term.Continues {
			return term.Number
		}
	}
	return 0
}

// Owner is the process that holds the lease.
type Owner struct {
	Name    string `json:"name"` // host and process id, for people
	ID      string `json:"id"`
	Site    string `json:"site"` // the same for every process that runs on one file of one machine
	LeaseMS int64  `json:"lease_ms"`
}

// Term is one holder's time as the primary. It either continues its parent, or
// starts a chain: a run of transactions that are numbered from 1, which is a snapshot.
type Term struct {
	Number int64 `json:"number"`
	// Ready is set once its first upload is in the replica. Until then the term does not count.
	Ready bool `json:"ready"`
	// Start is the time of its first transaction or, until then, when the lease was taken.
	Start time.Time `json:"start"`
	// Parent and ParentTXID say where in an earlier term this one began.
	Parent     int64    `json:"parent,omitzero"`
	ParentTXID ltx.TXID `json:"parent_txid,omitzero"`
	Continues  bool     `json:"continues,omitzero"`
	// Imports says that the term began the replica from a database that already existed.
	Imports bool `json:"imports,omitzero"`
	// TXID is the last transaction that counts. It holds every commit made before AsOf.
	TXID ltx.TXID  `json:"txid,omitzero"`
	AsOf time.Time `json:"as_of,omitzero"`
	// Mode is the database's permission bits at the last upload.
	Mode fs.FileMode `json:"mode,omitzero"`
	// Snapshot, in the first term of a chain, is the store's tag of the newest snapshot that is known to be whole.
	Snapshot string `json:"snapshot,omitzero"`
}

// Last is the newest term, ready or not.
func (r *Record) Last() *Term { return &r.Terms[len(r.Terms)-1] }

// Ready returns the terms that count, oldest first.
func (r *Record) Ready() []Term {
	return slices.DeleteFunc(slices.Clone(r.Terms), func(t Term) bool { return !t.Ready })
}

// Current returns the newest term that is ready.
func (r *Record) Current() (Term, bool) {
	for _, term := range slices.Backward(r.Terms) {
		if term.Ready {
			return term, true
		}
	}
	return Term{}, false
}

func (r *Record) clone() Record {
	c := *r
	c.Terms = slices.Clone(r.Terms)
	if r.Directory != nil {
		c.Directory = &Directory{r.Directory.Catalog, slices.Clone(r.Directory.Changed)}
	}
	return c
}

func (r *Record) encode() []byte {
	content, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		panic(err) // it has only plain fields
	}
	return append(content, '\n')
}

func decode(content []byte) (r Record, err error) {
	err = json.Unmarshal(content, &r)
	if r.Format > Format {
		return r, fmt.Errorf("its lease record has format %d, and this litepace knows only format %d; upgrade it", r.Format, Format)
	}
	if err == nil {
		err = r.check()
	}
	if err != nil {
		return r, fmt.Errorf("its lease record is damaged: %w", err)
	}
	return r, nil
}

func (r *Record) check() error {
	if r.Format < 1 || r.Replica == "" || len(r.Terms) == 0 {
		return errors.New("it lacks its format, identity or terms")
	}
	var previous int64
	for _, term := range r.Terms {
		if term.Number <= previous || r.Directory == nil && term.Ready != (term.TXID > 0) {
			return fmt.Errorf("term %d is out of order or incomplete", term.Number)
		}
		previous = term.Number
	}
	return nil
}

func read(ctx context.Context, s store.Store) (Record, store.Version, error) {
	content, version, err := s.Read(ctx)
	if err != nil || version == "" {
		return Record{}, "", err
	}
	record, err := decode(content)
	if err != nil {
		return record, "", fmt.Errorf("%w: %w", store.ErrUnusable, err)
	}
	return record, version, nil
}

// Read returns the record, which has no terms if the replica is new.
// A replica that has files but no record is an error, never a new one.
func Read(ctx context.Context, s store.Store) (Record, store.Version, error) {
	record, version, err := read(ctx, s)
	// After our own directories come those in which Litestream by itself keeps a replica.
	for i, dir := range []string{store.TermsDir, store.DatabasesDir, "ltx", "0009", "0000", "generations"} {
		if err != nil || version != "" {
			break
		}
		var holds bool
		if holds, err = s.Holds(ctx, dir); !holds {
			continue
		}
		// Somebody may have begun it since the first look.
		if record, version, err = read(ctx, s); err != nil || version != "" {
			break
		}
		if i < 2 {
			err = fmt.Errorf("%w: it has files in %s/ but its lease.json is missing; put that back, or use another location", store.ErrUnusable, dir)
		} else {
			err = fmt.Errorf("%w: it was made by plain Litestream; to move over, stop Litestream, have `litestream restore` "+
				"make the database if it is not on this machine, and start `litepace run` on it with a new, empty --replica", store.ErrUnusable)
		}
	}
	return record, version, err
}
