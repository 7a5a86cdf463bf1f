// Package history finds the states of a database that a replica can restore, and restores them.
package history

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Level 0 has a file for each upload, and each level up to MergedLevels merges those of the one below.
const (
	MergedLevels  = 3
	SnapshotLevel = litestream.SnapshotLevel
)

// TimeFormat is how times are shown. It is exact, so a time that is shown can be restored.
const TimeFormat = "2006-01-02T15:04:05.000Z07:00"

// Point is one state of the database.
type Point struct {
	Chain, Term int64
	TXID        ltx.TXID
	Time        time.Time
}

// File is an LTX file, and what a listing says about it.
type File struct {
	store.File
	store.Object
}

// Chain is a run of terms of which each continues the one before, and the files of theirs that count.
type Chain struct {
	Terms  []lease.Term
	Levels [SnapshotLevel + 1][]File // by their last transaction

	store store.Store
	next  int64 // the first term of the next chain
}

// Last is the last transaction that counts.
func (c *Chain) Last() ltx.TXID { return c.Terms[len(c.Terms)-1].TXID }

// Arrange puts files into the chains of a history, oldest first, and returns those that do not count.
func Arrange(s store.Store, h lease.History, files []File) (chains []*Chain, strays []File) {
	for i, term := range h.Terms {
		if i == 0 || !term.Continues {
			if i > 0 {
				chains[len(chains)-1].next = term.Number
			}
			chains = append(chains, &Chain{store: s, next: math.MaxInt64})
		}
		last := chains[len(chains)-1]
		last.Terms = append(last.Terms, term)
	}
	slices.SortFunc(files, func(a, b File) int {
		return cmp.Or(cmp.Compare(a.Max, b.Max), cmp.Compare(b.Min, a.Min), cmp.Compare(a.Term, b.Term))
	})
	for _, f := range files {
		if i := slices.IndexFunc(chains, func(c *Chain) bool { return c.counts(f.File) }); i >= 0 {
			chains[i].Levels[f.Level] = append(chains[i].Levels[f.Level], f)
		} else {
			strays = append(strays, f)
		}
	}
	return chains, strays
}

// counts leaves out what a deposed primary uploaded past the end of its term.
//
// An upload counts only if the record names its term. Merged files and later snapshots are made
// of transactions that already count, so they outlast their term's entry in the record.
func (c *Chain) counts(f store.File) bool {
	if f.Term < c.Terms[0].Number || f.Term >= c.next || f.Level < 0 || f.Level > MergedLevels && f.Level != SnapshotLevel {
		return false
	}
	i, named := slices.BinarySearchFunc(c.Terms, f.Term, func(t lease.Term, number int64) int { return cmp.Compare(t.Number, number) })
	switch {
	case f.Level == 0 && !named, f.Max == 1 && f.Term != c.Terms[0].Number:
		return false
	case named:
		return f.Max <= c.Terms[i].TXID
	case i < len(c.Terms):
		return f.Max <= c.Terms[i].ParentTXID
	}
	return f.Max <= c.Last()
}

// termOf returns the term that has a transaction or, if the record has forgotten that, the next.
func (c *Chain) termOf(txid ltx.TXID) int64 {
	i := slices.IndexFunc(c.Terms, func(t lease.Term) bool { return txid <= t.TXID })
	return c.Terms[max(i, 0)].Number
}

// List lists the files of a history, which must have terms.
func List(ctx context.Context, s store.Store, h lease.History) ([]*Chain, error) {
	objects, err := store.ListAll(ctx, s, store.HistoryDir(h.ID))
	if err != nil {
		return nil, fmt.Errorf("list the files: %w", err)
	}
	var files []File
	for _, o := range objects {
		if name, ok := store.ParseKey(o.Key); ok {
			files = append(files, File{name, o})
		}
	}
	chains, _ := Arrange(s, h, files)
	return chains, nil
}
