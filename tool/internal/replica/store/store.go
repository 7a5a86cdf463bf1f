// Package store reaches a replica: a directory, or a prefix in an S3 bucket.
//
//	lease.json   the one record that changes, and only by compare-and-swap
//	terms/N/     the files of term N, which are a Litestream replica
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/benbjohnson/litestream"
)

// Version identifies one content of the lease record. It is empty when there is no record.
type Version string

var (
	// ErrConflict means that the record is not at the version that a swap expected.
	ErrConflict = errors.New("the lease record has changed")
	// ErrUnusable marks a failure that trying again will not mend.
	ErrUnusable = errors.New("unusable replica")
)

// Store is a replica. Its methods are safe for concurrent use.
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
	// Term returns a client for the files of one term.
	Term(number int64) litestream.ReplicaClient
	// Model names a local file with the mode and owner that the database had in a term, if the store keeps those.
	Model(term int64) string
}

const (
	recordName = "lease.json"
	// TermsDir has a directory for each term.
	TermsDir = "terms"
	// A record is about 200 bytes a term.
	maxRecordBytes = 16 << 20
)

// TermDir is the directory of one term.
func TermDir(number int64) string { return fmt.Sprintf("%s/%08d", TermsDir, number) }

// Open returns the store at a file:// or s3:// URL. What it writes to a
// directory gets the mode and owner of the file called database. A reader may name none.
func Open(ctx context.Context, url, database string, log *slog.Logger) (Store, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), "://")
	switch strings.ToLower(scheme) {
	case "file":
		return openDirectory(rest, database, log)
	case "s3":
		return openBucket(ctx, "s3://"+rest, log)
	}
	return nil, errors.New("a replica is file:///DIRECTORY, or s3://BUCKET/PREFIX with ?endpoint=URL for a store other than Amazon's")
}
