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
const Format = 1

// Record is the content of lease.json.
type Record struct {
	Format    int    `json:"format"`
	Replica   string `json:"replica"` // random, and the same for as long as the record exists
	Owner     *Owner `json:"owner"`   // nil once released
	Heartbeat uint64 `json:"heartbeat"`
	Terms     []Term `json:"terms"` // oldest first; the last is the owner's
}

// Owner is the process that holds the lease.
type Owner struct {
	Name    string `json:"name"` // host and process id, for people
	ID      string `json:"id"`
	Site    string `json:"site"` // the same for every process that runs on one file of one machine
	LeaseMS int64  `json:"lease_ms"`
}

// Term is one holder's time as the primary. Its transactions are numbered from 1, which is a snapshot.
type Term struct {
	Number int64 `json:"number"`
	// Ready is set once the snapshot is in the replica. Until then the term does not count.
	Ready bool `json:"ready"`
	// Start is the time of the snapshot or, until then, when the lease was taken.
	Start time.Time `json:"start"`
	// Parent and ParentTXID say where in an earlier term this one began.
	Parent     int64    `json:"parent,omitzero"`
	ParentTXID ltx.TXID `json:"parent_txid,omitzero"`
	// Imports says that the term began the replica from a database that already existed.
	Imports bool `json:"imports,omitzero"`
	// TXID is the last transaction that counts. It holds every commit made before AsOf.
	TXID ltx.TXID  `json:"txid,omitzero"`
	AsOf time.Time `json:"as_of,omitzero"`
	// Mode is the database's permission bits at the last upload. An older litepace ignores and drops it.
	Mode fs.FileMode `json:"mode,omitzero"`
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
	if r.Format != Format || r.Replica == "" || len(r.Terms) == 0 {
		return errors.New("it lacks its format, identity or terms")
	}
	var previous int64
	for _, term := range r.Terms {
		if term.Number <= previous || term.Ready != (term.TXID > 0) {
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

// The first directory is ours. The others are where Litestream by itself keeps a replica.
var dataDirs = []string{store.TermsDir, "ltx", "0009", "0000", "generations"}

// Read returns the record, which has no terms if the replica is new.
// A replica that has files but no record is an error, never a new one.
func Read(ctx context.Context, s store.Store) (Record, store.Version, error) {
	record, version, err := read(ctx, s)
	for _, dir := range dataDirs {
		if err != nil || version != "" {
			break
		}
		var holds bool
		if holds, err = s.Holds(ctx, dir); holds {
			// Somebody may have begun it since the first look.
			if record, version, err = read(ctx, s); err == nil && version == "" {
				err = fmt.Errorf("%w: it has files in %s/ but its lease.json is missing; put that back, or use another location", store.ErrUnusable, dir)
			}
		}
	}
	return record, version, err
}
