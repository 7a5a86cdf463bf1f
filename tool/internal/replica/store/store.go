// Package store reaches a replica: a directory, or a prefix in an S3 bucket.
//
//	lease.json             the one record that changes, and only by compare-and-swap
//	terms/N/               the LTX files that term N wrote, by level as Litestream keeps them
//	databases/ID/terms/N/  the same for each database of a directory
//	catalogs/              the list of those databases
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// Version identifies one content of the lease record. It is empty when there is no record.
type Version string

var (
	// ErrConflict means that the record is not at the version that a swap expected.
	ErrConflict = errors.New("the lease record has changed")
	// ErrUnusable marks a failure that trying again will not mend.
	ErrUnusable = errors.New("unusable replica")
	// ErrThrottled is a store that takes only one write a second to a key.
	ErrThrottled = errors.New("the store limits the rate of requests")
)

// Object is a stored file.
type Object struct {
	Key  string
	Size int64
	Time time.Time
	Tag  string // changes with the content
}

// Content is what an upload reads, more than once if need be.
type Content interface {
	io.ReaderAt
	Size() int64
}

// Store is a replica. Its methods are safe for concurrent use, and try only once.
type Store interface {
	// String is the URL without its options, which may hold secrets.
	fmt.Stringer
	// Read returns the lease record, or no version if there is none.
	Read(ctx context.Context) ([]byte, Version, error)
	// Swap replaces the record if it is still at version old. After any error,
	// [ErrConflict] included, the swap may yet have happened: a reply can be lost.
	Swap(ctx context.Context, old Version, record []byte) (Version, error)
	// Prepare makes sure that the store can be written, and that it enforces the condition of a swap.
	Prepare(ctx context.Context) error
	// Holds reports whether there is anything in a directory of the replica.
	Holds(ctx context.Context, dir string) (bool, error)
	// List returns one page of all that is under dir, in any order. The first and the last have no token.
	List(ctx context.Context, dir, token string) (page []Object, next string, err error)
	// Open reads an object from an offset, and to its end if size is zero. A missing one matches fs.ErrNotExist.
	Open(ctx context.Context, key string, offset, size int64) (io.ReadCloser, error)
	// Put stores an object whole or not at all.
	Put(ctx context.Context, key string, content Content) (Object, error)
	// Delete ignores objects that are missing.
	Delete(ctx context.Context, keys []string) error
	// Key is where a file is kept.
	Key(File) string
	// Path is where an object is on this machine, if it is. The file has its database's mode and owner.
	Path(key string) string
}

const (
	// RecordName is the key of the lease record.
	RecordName     = "lease.json"
	maxRecordBytes = 16 << 20
)

// Open returns the store at a file:// or s3:// URL. What it writes to a
// directory gets the mode and owner of the file called model. A reader may name none.
func Open(ctx context.Context, url, model string) (Store, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), "://")
	switch strings.ToLower(scheme) {
	case "file":
		return openDirectory(rest, model)
	case "s3":
		return openBucket(ctx, "s3://"+rest)
	}
	return nil, errors.New("a replica is file:///DIRECTORY, or s3://BUCKET/PREFIX with ?endpoint=URL for a store other than Amazon's")
}
