package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/litepace/litepace/tool/internal/replica/durable"
	"github.com/litepace/litepace/tool/internal/replica/rights"
)

// directory is a file:// replica.
//
// Writers of the record take turns under flock. But a process that is paused while it holds that
// lock must not stop a failover, so the lock can be broken, and safety does not rest on it:
// a writer stages its record, deletes everyone else's staged file, compares, and renames.
// Of two writers that overlap, the later to look deletes the other's file or sees its result.
type directory struct {
	path  string
	model string
}

const (
	lockName     = "lease.lock"
	stagedPrefix = "lease.staged-"
	lockPatience = 500 * time.Millisecond
)

func openDirectory(path, model string) (Store, error) {
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	if path == "" {
		return nil, errors.New("the replica URL names no directory, as file:///var/backups/app does")
	}
	if strings.HasPrefix(path, "localhost/") {
		path = strings.TrimPrefix(path, "localhost")
	}
	path, err := filepath.Abs(path)
	return &directory{path, model}, err
}

func (d *directory) String() string { return "file://" + d.path }

// Prepare leaves the rights of an existing directory alone. It may be a mount point, or shared.
func (d *directory) Prepare(context.Context) error {
	_, absent := os.Stat(d.path)
	if err := os.MkdirAll(d.path, 0o777); err != nil {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	if r, found := rights.Of(d.model); found && absent != nil {
		r.Offer(d.path)
	}
	return nil
}

// rights are the database's. A standby that has none yet keeps those of the record.
func (d *directory) rights() rights.Rights {
	if r, found := rights.Of(d.model, filepath.Join(d.path, RecordName)); found {
		return r
	}
	return rights.Private(d.path)
}

// Unmounted reports whether s is a directory that is not there.
func Unmounted(s Store) bool {
	_, err := os.Stat(s.Path(""))
	return s.Path("") != "" && errors.Is(err, fs.ErrNotExist)
}

func versionOf(record []byte) Version { return Version(fmt.Sprintf("%x", sha256.Sum256(record))) }

func (d *directory) Read(context.Context) ([]byte, Version, error) {
	f, err := os.Open(filepath.Join(d.path, RecordName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	defer f.Close()
	record, err := io.ReadAll(io.LimitReader(f, maxRecordBytes))
	return record, versionOf(record), err
}

func (d *directory) Swap(ctx context.Context, old Version, record []byte) (Version, error) {
	unlock, err := d.takeTurn(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	staged := filepath.Join(d.path, stagedPrefix+rand.Text())
	defer os.Remove(staged)
	if err := durable.Write(staged, record); err != nil {
		return "", err
	}
	d.rights().Offer(staged, filepath.Join(d.path, lockName))
	if err := d.dropStagedExcept(filepath.Base(staged)); err != nil {
		return "", err
	}
	if _, current, err := d.Read(ctx); err != nil || current != old {
		return "", cmp.Or(err, ErrConflict)
	}
	if err := os.Rename(staged, filepath.Join(d.path, RecordName)); errors.Is(err, fs.ErrNotExist) {
		return "", ErrConflict
	} else if err != nil {
		return "", err
	}
	return versionOf(record), durable.Sync(d.path)
}

func (d *directory) takeTurn(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(filepath.Join(d.path, lockName), flock.SetPermissions(0o600))
	wait, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(wait, time.Millisecond); err != nil {
		if wait.Err() == nil {
			return nil, err
		}
		_ = os.Remove(lock.Path()) // the next writer makes a new one
	}
	return func() { _ = lock.Close() }, nil
}

func (d *directory) dropStagedExcept(own string) error {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		if name := entry.Name(); name != own && strings.HasPrefix(name, stagedPrefix) {
			if err := os.Remove(filepath.Join(d.path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return err
}
