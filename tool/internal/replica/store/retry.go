package store

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"
)

// away is a failure that may pass: the store did not answer, or asked for patience.
type away struct{ error }

func (a away) Unwrap() error { return a.error }

// Away marks a failure as one that may pass.
func Away(err error) error { return away{err} }

// IsAway reports whether a failure may pass.
func IsAway(err error) bool {
	_, is := errors.AsType[away](err)
	return is
}

const (
	retryFor = 15 * time.Second
	// ThrottleDelay is the wait after [ErrThrottled].
	ThrottleDelay = 1050 * time.Millisecond
)

// Retry repeats a request for a while, as long as it fails in a way that may pass.
func Retry[T any](ctx context.Context, request func() (T, error)) (T, error) {
	var giveUp time.Time
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, 2*time.Second) {
		result, err := request()
		if giveUp.IsZero() {
			giveUp = time.Now().Add(retryFor)
		}
		if !IsAway(err) || time.Now().After(giveUp) {
			return result, err
		}
		wait := delay + rand.N(delay/2)
		if errors.Is(err, ErrThrottled) {
			wait = max(wait, ThrottleDelay)
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(wait):
		}
	}
}

// ListPage is [Store.List] with retries.
func ListPage(ctx context.Context, s Store, dir, token string) (page []Object, next string, err error) {
	page, err = Retry(ctx, func() (page []Object, err error) {
		page, next, err = s.List(ctx, dir, token)
		return page, err
	})
	return page, next, err
}

// ListAll returns all that is under dir, in any order.
func ListAll(ctx context.Context, s Store, dir string) (all []Object, err error) {
	for token, first := "", true; first || token != ""; first = false {
		var page []Object
		if page, token, err = ListPage(ctx, s, dir, token); err != nil {
			return nil, err
		}
		all = append(all, page...)
	}
	return all, nil
}

// Download reads an object, or its first size bytes, and goes on where it was if the connection breaks.
func Download(ctx context.Context, s Store, key string, size int64) io.ReadCloser {
	return &download{ctx: ctx, store: s, key: key, size: size}
}

type download struct {
	ctx          context.Context
	store        Store
	key          string
	offset, size int64
	body         io.ReadCloser
}

func (d *download) Read(p []byte) (int, error) {
	if err := d.ctx.Err(); err != nil {
		return 0, err
	}
	return Retry(d.ctx, func() (n int, err error) {
		if d.size > 0 && d.offset >= d.size {
			return 0, io.EOF
		}
		if d.body == nil {
			if d.body, err = d.store.Open(d.ctx, d.key, d.offset, max(d.size-d.offset, 0)); err != nil {
				d.body = nil
				return 0, err
			}
		}
		n, err = d.body.Read(p)
		if d.offset += int64(n); IsAway(err) {
			if _ = d.Close(); n > 0 { // err says more
				err = nil
			}
		}
		return n, err
	})
}

func (d *download) Close() error {
	body := d.body
	if d.body = nil; body == nil {
		return nil
	}
	return body.Close()
}
