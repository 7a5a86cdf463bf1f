package history

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// A primary merges and deletes files as we list and read them, so one that is missing is looked for again.
const listings = 3

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrUnusable)
}

// Restore writes a state of the database to a new file: the last that is not after at,
// or the latest if at is zero. Every checksum is verified.
func Restore(ctx context.Context, s store.Store, h lease.History, at time.Time, path string) (point Point, err error) {
	for range listings {
		var chains []*Chain
		if chains, err = List(ctx, s, h); err != nil {
			break
		}
		chain := chains[0]
		for _, later := range chains[1:] {
			if at.IsZero() || !later.Terms[0].Start.After(at) {
				chain = later
			}
		}
		if point, err = chain.restore(ctx, at, path); !isMissing(err) {
			break
		}
	}
	if err != nil {
		_ = os.Remove(path) // there may be none
	}
	return point, err
}

func (c *Chain) restore(ctx context.Context, at time.Time, path string) (Point, error) {
	txid := c.Last()
	if !at.IsZero() {
		point, err := c.at(ctx, at)
		if err != nil {
			return point, err
		}
		txid = point.TXID
	}
	plan, err := c.Plan(txid)
	if err != nil {
		return Point{}, c.advise(ctx, err, plan)
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return Point{}, err
	}
	defer f.Close()
	image := &Image{File: f}
	if err := Apply(ctx, c.store, plan, image); err != nil {
		return Point{}, c.adviseOn(ctx, err, plan)
	}
	return c.point(image.Last), errors.Join(f.Sync(), f.Close())
}

func (c *Chain) adviseOn(ctx context.Context, failure error, plan []File) error {
	if broken, ok := errors.AsType[*Broken](failure); ok {
		return c.advise(ctx, failure, plan[:max(slices.Index(plan, broken.File), 0)])
	}
	return failure
}

// Place is how far a copy has come. It is zero if that is not known.
type Place struct {
	Identity string   `json:"identity"`
	Chain    int64    `json:"chain"`
	TXID     ltx.TXID `json:"txid"`
}

// Leads reports whether a copy at one place needs only changes to get to another.
func (p Place) Leads(to Place) bool {
	return p.Identity == to.Identity && p.Chain == to.Chain && 0 < p.TXID && p.TXID <= to.TXID
}

// Up to this many new files are fetched by name. More are worth a listing, which finds merged ones.
const fewFiles = 32

// Advance has apply bring a copy from a transaction, or from nothing, to the last one of a history.
// Apply may be called again after it has failed. Its files start with a snapshot if changes will not do.
func Advance(ctx context.Context, s store.Store, h lease.History, from ltx.TXID, apply func([]File) error) (err error) {
	chains, _ := Arrange(s, h, nil)
	if chain := chains[len(chains)-1]; from > 0 && chain.Last()-from <= fewFiles {
		var files []File
		for txid := from + 1; txid <= chain.Last(); txid++ {
			name := store.File{History: h.ID, Term: chain.termOf(txid), Min: txid, Max: txid}
			files = append(files, File{name, store.Object{Key: s.Key(name)}})
		}
		if err := apply(files); !isBroken(err) {
			return err
		}
	}
	for range listings {
		if chains, err = List(ctx, s, h); err != nil {
			break
		}
		if err = chains[len(chains)-1].advance(ctx, from, apply); !isMissing(err) {
			break
		}
	}
	return err
}

func isBroken(err error) bool {
	_, broken := errors.AsType[*Broken](err)
	return broken
}

func (c *Chain) advance(ctx context.Context, from ltx.TXID, apply func([]File) error) error {
	plan, err := c.Plan(c.Last())
	if changes, reach := c.changes(from, c.Last()); from > 0 && reach == c.Last() {
		if failure := apply(changes); !isBroken(failure) || err != nil || plan[0].Max <= from {
			return failure
		}
	}
	if err != nil {
		return c.advise(ctx, err, plan)
	}
	return c.adviseOn(ctx, apply(plan), plan)
}
