package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// ErrEmpty is a replica in which no term is ready.
var ErrEmpty = errors.New("it holds no database")

// Restore writes a state of the database to a new file: the last that is not after at,
// or the latest if at is zero. Every checksum is verified.
func Restore(ctx context.Context, s store.Store, record lease.Record, at time.Time, path string) (Point, error) {
	terms := record.Ready()
	if len(terms) == 0 {
		return Point{}, ErrEmpty
	}
	term := terms[0]
	for _, later := range terms[1:] {
		if at.IsZero() || !later.Start.After(at) {
			term = later
		}
	}
	client := s.Term(term.Number)
	for tries := 1; ; tries++ {
		x, err := List(ctx, client, term)
		if err != nil {
			return Point{}, err
		}
		point, err := x.restore(ctx, at, path)
		if !errors.Is(err, fs.ErrNotExist) || tries == 3 { // a primary compacts and deletes as we read
			return point, err
		}
	}
}

func (x *Index) restore(ctx context.Context, at time.Time, path string) (point Point, err error) {
	point = Point{Term: x.term.Number, TXID: x.term.TXID}
	if !at.IsZero() {
		if point, err = x.at(ctx, at); err != nil {
			return point, err
		}
	}
	plan, err := x.Plan(ctx, point.TXID)
	if err != nil {
		return point, err
	}
	if at.IsZero() {
		if point, err = x.pointOf(ctx, plan[len(plan)-1]); err != nil {
			return point, x.blame(ctx, plan, err)
		}
	}
	options := litestream.NewRestoreOptions()
	options.OutputPath, options.TXID = path, point.TXID
	if err := litestream.NewReplicaWithClient(nil, x).Restore(ctx, options); err != nil {
		_ = os.Remove(path)
		return point, x.blame(ctx, plan, err)
	}
	return point, nil
}

// blame names the file that made a restore fail, if one did.
func (x *Index) blame(ctx context.Context, plan []*ltx.FileInfo, failure error) error {
	for i, f := range plan {
		if _, err := x.Read(ctx, f, func(uint32, []byte) error { return nil }); err != nil && ctx.Err() == nil {
			advice := ""
			if i > 0 {
				advice = x.advise(ctx, plan[i-1])
			}
			return fmt.Errorf("%w%s", err, advice)
		}
	}
	return failure
}
