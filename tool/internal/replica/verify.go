package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/primary"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Verify restores the latest state of each database, or of the one with a name, to a temporary file, and checks it.
// It returns those that are good, and an error for each of the others.
func Verify(ctx context.Context, url, name string, log *slog.Logger) ([]Restored, error) {
	replica, err := store.Open(ctx, url, "")
	if err != nil {
		return nil, err
	}
	_, all, err := readCatalog(ctx, replica)
	if err != nil {
		return nil, err
	}
	chosen, err := all.Choose(name, time.Time{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", replica, err)
	}
	scratch, err := os.MkdirTemp("", "litepace-verify")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	results, faults := make([]Restored, len(chosen)), make([]error, len(chosen))
	var checks errgroup.Group
	checks.SetLimit(atOnce)
	for i, h := range chosen {
		checks.Go(func() error {
			path := filepath.Join(scratch, fmt.Sprint(i))
			defer os.Remove(path)
			point, err := primary.Fetch(ctx, replica, h, time.Time{}, path, true, log)
			if faults[i] = named(h, err); err == nil {
				results[i] = Restored{Point: point, Path: h.Name}
			}
			return ctx.Err()
		})
	}
	if err := checks.Wait(); err != nil {
		return nil, err
	}
	if err = errors.Join(faults...); err != nil {
		err = fmt.Errorf("%s does not restore: %w", replica, err)
	}
	return slices.DeleteFunc(results, func(r Restored) bool { return r.TXID == 0 }), err
}

// List returns the times that a replica can restore, for each database or for those that had a name.
func List(ctx context.Context, url, name string) ([]history.Span, error) {
	replica, err := store.Open(ctx, url, "")
	if err != nil {
		return nil, err
	}
	_, all, err := readCatalog(ctx, replica)
	if err != nil {
		return nil, err
	}
	if _, err := all.Choose(name, time.Time{}); err != nil {
		return nil, fmt.Errorf("%s: %w", replica, err)
	}
	chosen := slices.DeleteFunc(all.Sorted(), func(h lease.History) bool { return name != "" && h.Name != name })
	spans := make([][]history.Span, len(chosen))
	lists, ctx := errgroup.WithContext(ctx)
	lists.SetLimit(atOnce)
	for i, h := range chosen {
		lists.Go(func() error {
			chains, err := history.List(ctx, replica, h)
			for _, chain := range chains {
				for _, span := range chain.Spans(ctx) {
					span.Name = h.Name
					spans[i] = append(spans[i], span)
				}
			}
			return err
		})
	}
	err = lists.Wait()
	return slices.Concat(spans...), err
}
