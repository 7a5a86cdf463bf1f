package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// Prepare tries both conditions, each once when true and once when false. Each try has an
// object of its own, so that a store which takes one write a second to a key needs only a second.
func (b *bucket) Prepare(ctx context.Context) error {
	var tries errgroup.Group
	tries.Go(func() error {
		err := b.overwrite(ctx, func(first Version) Version { return first })
		if errors.Is(err, ErrConflict) {
			err = fmt.Errorf("a conditional write that should succeed: %w", err)
		}
		return err
	})
	for header, stale := range map[string]Version{"If-None-Match": "", "If-Match": `"0123456789abcdef0123456789abcdef"`} {
		tries.Go(func() error {
			if err := b.overwrite(ctx, func(Version) Version { return stale }); !errors.Is(err, ErrConflict) {
				return cmp.Or(err, fmt.Errorf("%w: it ignores conditional writes (%s), so two primaries "+
					"could both hold the lease; use a store that enforces them", ErrUnusable, header))
			}
			return nil
		})
	}
	return tries.Wait()
}

// overwrite creates an object, and then swaps it on a condition.
func (b *bucket) overwrite(ctx context.Context, condition func(first Version) Version) error {
	name := "probe-" + rand.Text()
	first, err := b.swap(ctx, name, "", []byte("first"))
	if errors.Is(err, ErrConflict) {
		return Away(errors.New("it refused to create a new object"))
	} else if err != nil {
		return err
	}
	defer func() { // a leftover is harmless
		_, _ = b.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.url.Bucket, Key: b.key(name)})
	}()
	for {
		if _, err = b.swap(ctx, name, condition(first), []byte("second")); !errors.Is(err, ErrThrottled) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(ThrottleDelay):
		}
	}
}
