// Package history finds the states of a database that a replica can restore, and restores them.
package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Levels are the compaction levels in use. Files are deleted from a level only once the next
// holds their changes, so listing them in this order misses nothing that moves meanwhile.
var Levels = []int{0, 1, 2, 3, litestream.SnapshotLevel}

// TimeFormat is how times are shown. It is exact, so a time that is shown can be restored.
const TimeFormat = "2006-01-02T15:04:05.000Z07:00"

// Point is one state of the database.
type Point struct {
	Term int64
	TXID ltx.TXID
	Time time.Time
}

// Index is a listing of the files of a term that count, and serves Litestream's planner from it.
type Index struct {
	litestream.ReplicaClient
	term  lease.Term
	files map[int][]*ltx.FileInfo
}

// List lists the files of a term. What a deposed primary uploaded past the term's end is left out.
func List(ctx context.Context, client litestream.ReplicaClient, term lease.Term) (*Index, error) {
	x := Unlisted(client, term)
	for _, level := range Levels {
		files, err := litestream.FindLTXFiles(ctx, client, level, false, func(f *ltx.FileInfo) (bool, error) {
			return f.MaxTXID <= term.TXID, nil
		})
		if err != nil {
			return nil, fmt.Errorf("list the files of term %d: %w", term.Number, err)
		}
		x.files[level] = files
	}
	// Retention may have taken the start of a run at level 0, and the rest is of no use without it.
	for _, merged := range x.files[1] {
		if fine := x.files[0]; len(fine) > 0 && merged.MinTXID < fine[0].MinTXID && fine[0].MinTXID <= merged.MaxTXID {
			x.files[0] = slices.DeleteFunc(fine, func(f *ltx.FileInfo) bool { return f.MaxTXID <= merged.MaxTXID })
		}
	}
	return x, nil
}

// LTXFiles makes no request.
func (x *Index) LTXFiles(_ context.Context, level int, seek ltx.TXID, _ bool) (ltx.FileIterator, error) {
	files := slices.DeleteFunc(slices.Clone(x.files[level]), func(f *ltx.FileInfo) bool { return f.MinTXID < seek })
	return ltx.NewFileInfoSliceIterator(files), nil
}

// Plan returns the files that restore a transaction, in order.
func (x *Index) Plan(ctx context.Context, txid ltx.TXID) ([]*ltx.FileInfo, error) {
	plan, err := litestream.CalcRestorePlan(ctx, x, txid, time.Time{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, x.missing(ctx, txid)
	}
	return plan, nil
}

// missing says which file is needed for txid and not there, and what can still be restored.
func (x *Index) missing(ctx context.Context, txid ltx.TXID) error {
	var reach *ltx.FileInfo
	for _, snapshot := range x.files[litestream.SnapshotLevel] {
		if snapshot.MaxTXID <= txid {
			reach = snapshot
		}
	}
	if reach == nil {
		return fmt.Errorf("%w: the snapshot of term %d is missing", store.ErrUnusable, x.term.Number)
	}
	for _, level := range slices.Backward(Levels[:len(Levels)-1]) {
		for _, f := range x.files[level] {
			if f.MaxTXID < txid && ltx.IsContiguous(reach.MaxTXID, f.MinTXID, f.MaxTXID) {
				reach = f
			}
		}
	}
	return fmt.Errorf("%w: the file with transaction %s of term %d is missing%s",
		store.ErrUnusable, reach.MaxTXID+1, x.term.Number, x.advise(ctx, reach))
}

func (x *Index) advise(ctx context.Context, lastGood *ltx.FileInfo) string {
	point, err := x.pointOf(ctx, lastGood)
	if err != nil {
		return ""
	}
	return "; `litepace restore --at " + point.Time.Format(TimeFormat) + "` gives the last state before it"
}

func (x *Index) unreadable(f *ltx.FileInfo, err error) error {
	return fmt.Errorf("the file %s (term %d, level %d) is damaged or cannot be read: %w",
		ltx.FormatFilename(f.MinTXID, f.MaxTXID), x.term.Number, f.Level, err)
}

// pointOf reads the time from a file's header. That of the listing changes when a replica is copied.
func (x *Index) pointOf(ctx context.Context, f *ltx.FileInfo) (Point, error) {
	header, err := litestream.FetchLTXHeader(ctx, x.ReplicaClient, f)
	if err != nil {
		return Point{}, x.unreadable(f, err)
	}
	return Point{x.term.Number, f.MaxTXID, TimeOf(header)}, nil
}

// TimeOf is a time after every commit in a file. The header's is rounded down.
func TimeOf(header ltx.Header) time.Time { return time.UnixMilli(header.Timestamp + 1).UTC() }

// stops returns a file for each state that can be restored, oldest first.
func (x *Index) stops(ctx context.Context) ([]*ltx.FileInfo, error) {
	snapshots := x.files[litestream.SnapshotLevel]
	if len(snapshots) == 0 {
		return nil, x.missing(ctx, x.term.TXID)
	}
	ending := map[ltx.TXID]*ltx.FileInfo{}
	for _, level := range slices.Backward(Levels) {
		for _, f := range x.files[level] {
			if f.MaxTXID >= snapshots[0].MaxTXID {
				ending[f.MaxTXID] = f
			}
		}
	}
	return slices.SortedFunc(maps.Values(ending), func(a, b *ltx.FileInfo) int { return int(a.MaxTXID) - int(b.MaxTXID) }), nil
}

// at returns the last state of the term that is not after t.
func (x *Index) at(ctx context.Context, t time.Time) (Point, error) {
	stops, err := x.stops(ctx)
	if err != nil {
		return Point{}, err
	}
	// A file that cannot be read counts as later, so that it does not block the times before it.
	after := sort.Search(len(stops), func(i int) bool {
		point, err := x.pointOf(ctx, stops[i])
		return err != nil || point.Time.After(t)
	})
	point, err := x.pointOf(ctx, stops[max(after-1, 0)])
	switch {
	case err != nil:
		return Point{}, err
	case after == 0:
		return Point{}, fmt.Errorf("nothing is kept from %s; the oldest state of term %d is from %s",
			t.UTC().Format(TimeFormat), x.term.Number, point.Time.Format(TimeFormat))
	case point.TXID == x.term.TXID || point.Time.Equal(t):
		return point, nil
	case after == len(stops) || !x.hasNext(point.TXID):
		return Point{}, x.missing(ctx, point.TXID+1)
	}
	next, err := x.pointOf(ctx, stops[after])
	if err == nil && !next.Time.After(t) {
		err = x.unreadable(stops[after], errors.New("a first request for it failed"))
	}
	if err != nil {
		return Point{}, fmt.Errorf("%w%s", err, x.advise(ctx, stops[after-1]))
	}
	return point, nil
}

// hasNext reports whether the transaction after txid is there, as finely as retention has left it.
// Level 0 is deleted oldest first, so a hole in it is a loss.
func (x *Index) hasNext(txid ltx.TXID) bool {
	level := 1
	if fine := x.files[0]; len(fine) > 0 && fine[0].MinTXID <= txid+1 {
		level = 0
	}
	return slices.ContainsFunc(x.files[level], func(f *ltx.FileInfo) bool {
		return ltx.IsContiguous(txid, f.MinTXID, f.MaxTXID)
	})
}

// Span is the times of one term that can be restored.
type Span struct {
	Term     int64
	From, To time.Time
	States   int
	Fault    error // why some or all of them cannot
}

// Spans describes each term that counts, oldest first. It reads listings and headers, not contents.
func Spans(ctx context.Context, s store.Store, record lease.Record) ([]Span, error) {
	var spans []Span
	for _, term := range record.Ready() {
		x, err := List(ctx, s.Term(term.Number), term)
		if err != nil {
			return nil, err
		}
		span := Span{Term: term.Number}
		span.Fault = x.describe(ctx, &span)
		spans = append(spans, span)
	}
	return spans, nil
}

func (x *Index) describe(ctx context.Context, span *Span) error {
	stops, err := x.stops(ctx)
	if err != nil {
		return err
	}
	first, err := x.pointOf(ctx, stops[0])
	if err != nil {
		return err
	}
	last, err := x.pointOf(ctx, stops[len(stops)-1])
	if err != nil {
		return err
	}
	span.From, span.To, span.States = first.Time, last.Time, len(stops)
	_, err = x.Plan(ctx, x.term.TXID)
	return err
}
