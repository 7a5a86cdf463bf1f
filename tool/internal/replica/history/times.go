package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

// pointOf reads the time from a file's header. That of the listing changes when a replica is copied.
func (c *Chain) pointOf(ctx context.Context, f File) (Point, error) {
	body := store.Download(ctx, c.store, f.Key, ltx.HeaderSize)
	defer body.Close()
	header, _, err := ltx.DecodeHeader(body)
	if err != nil {
		return Point{}, unreadable(f, err)
	}
	return c.point(header), nil
}

func (c *Chain) point(header ltx.Header) Point {
	return Point{c.Terms[0].Number, c.termOf(header.MaxTXID), header.MaxTXID, TimeOf(header)}
}

// TimeOf is a time after every commit in a file. The header's is rounded down.
func TimeOf(header ltx.Header) time.Time { return time.UnixMilli(header.Timestamp + 1).UTC() }

// whole returns a level's files, less any at its start whose predecessors retention has taken.
func (c *Chain) whole(level int) []File {
	files := c.Levels[level]
	if level >= MergedLevels || len(files) == 0 {
		return files
	}
	for _, merged := range c.Levels[level+1] {
		if merged.Min < files[0].Min && files[0].Min <= merged.Max && files[0].Min > c.Levels[SnapshotLevel][0].Max+1 {
			return files[sort.Search(len(files), func(i int) bool { return files[i].Max > merged.Max }):]
		}
	}
	return files
}

// stops returns a file for each state that can be restored, oldest first.
func (c *Chain) stops() ([]File, error) {
	snapshots := c.Levels[SnapshotLevel]
	if len(snapshots) == 0 {
		_, err := c.Plan(c.Last())
		return nil, err
	}
	ending := map[ltx.TXID]File{}
	for level := SnapshotLevel; level >= 0; level-- {
		for _, f := range c.whole(level) {
			if f.Max >= snapshots[0].Max {
				ending[f.Max] = f
			}
		}
	}
	return slices.SortedFunc(maps.Values(ending), func(a, b File) int { return int(a.Max) - int(b.Max) }), nil
}

// at returns the last state of the chain that is not after t.
func (c *Chain) at(ctx context.Context, t time.Time) (Point, error) {
	stops, err := c.stops()
	if err != nil {
		return Point{}, err
	}
	// A file that cannot be read counts as later, so that it does not block the times before it.
	after := sort.Search(len(stops), func(i int) bool {
		point, err := c.pointOf(ctx, stops[i])
		return err != nil || point.Time.After(t)
	})
	point, err := c.pointOf(ctx, stops[max(after-1, 0)])
	switch {
	case err != nil:
		return Point{}, err
	case after == 0:
		return Point{}, fmt.Errorf("nothing is kept from %s; the oldest state of term %d is from %s",
			t.UTC().Format(TimeFormat), point.Term, point.Time.Format(TimeFormat))
	case point.TXID == c.Last() || point.Time.Equal(t):
		return point, nil
	case after == len(stops) || !c.hasNext(point.TXID):
		return Point{}, c.advise(ctx, c.missing(point.TXID+1), stops[:after])
	}
	next, err := c.pointOf(ctx, stops[after])
	if err == nil && !next.Time.After(t) {
		err = unreadable(stops[after], errors.New("a first request for it failed"))
	}
	if err != nil {
		return Point{}, c.advise(ctx, err, stops[:after])
	}
	return point, nil
}

// hasNext reports whether the transaction after txid is there, as finely as retention has left it.
// Each level is deleted oldest first, so a hole in it is a loss.
func (c *Chain) hasNext(txid ltx.TXID) bool {
	for level := range MergedLevels + 1 {
		if files := c.whole(level); len(files) > 0 && files[0].Min <= txid+1 && txid < files[len(files)-1].Max {
			return slices.ContainsFunc(files, func(f File) bool { return ltx.IsContiguous(txid, f.Min, f.Max) })
		}
	}
	return false
}

// Span is the times of one term that can be restored.
type Span struct {
	Name     string // of the database, in a directory
	Term     int64
	From, To time.Time
	States   int
	Fault    error // why some or all of them cannot
}

// Spans describes each term, oldest first. It reads headers, not contents.
func (c *Chain) Spans(ctx context.Context) (spans []Span) {
	stops, fault := c.stops()
	for _, term := range c.Terms {
		n := sort.Search(len(stops), func(i int) bool { return stops[i].Max > term.TXID })
		if n == 0 {
			continue
		}
		first, err := c.pointOf(ctx, stops[0])
		last, lastErr := c.pointOf(ctx, stops[n-1])
		span := Span{Term: term.Number, Fault: errors.Join(err, lastErr)}
		if span.Fault == nil {
			span.From, span.To, span.States = first.Time, last.Time, n
		}
		spans, stops = append(spans, span), stops[n:]
	}
	if fault != nil {
		return []Span{{Term: c.Terms[0].Number, Fault: fault}}
	}
	if good, err := c.Plan(c.Last()); err != nil {
		last := &spans[len(spans)-1]
		last.Fault = errors.Join(last.Fault, c.advise(ctx, err, good))
	}
	return spans
}
