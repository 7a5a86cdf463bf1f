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
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/benbjohnson/litestream/file"
	"github.com/gofrs/flock"
	"github.com/superfly/ltx"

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
	path     string
	database string
	log      *slog.Logger
}

const (
	lockName     = "lease.lock"
	stagedPrefix = "lease.staged-"
	lockPatience = 500 * time.Millisecond
)

func openDirectory(path, database string, log *slog.Logger) (Store, error) {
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
	return &directory{path, database, log}, err
}

func (d *directory) String() string { return "file://" + d.path }

// Prepare leaves the rights of an existing directory alone. It may be a mount point, or shared.
func (d *directory) Prepare(context.Context) error {
	_, absent := os.Stat(d.path)
	if err := os.MkdirAll(d.path, 0o777); err != nil {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	if r, found := rights.Of(d.database); found && absent != nil {
		r.Offer(d.path)
	}
	return nil
}

// rights are the database's. A standby that has none yet keeps those of the record.
func (d *directory) rights() rights.Rights {
	if r, found := rights.Of(d.database, filepath.Join(d.path, recordName)); found {
		return r
	}
	return rights.Private(d.path)
}

// Model is the term's last file of the lowest level, which was written most recently.
func (d *directory) Model(term int64) string {
	for _, level := range []int{0, 1, litestream.SnapshotLevel} {
		dir := litestream.LTXLevelDir(filepath.Join(d.path, TermDir(term)), level)
		entries, _ := os.ReadDir(dir) // with no model, a copy is private
		for _, entry := range slices.Backward(entries) {
			if _, _, err := ltx.ParseFilename(entry.Name()); err == nil {
				return filepath.Join(dir, entry.Name())
			}
		}
	}
	return ""
}

func versionOf(record []byte) Version { return Version(fmt.Sprintf("%x", sha256.Sum256(record))) }

func (d *directory) Read(context.Context) ([]byte, Version, error) {
	f, err := os.Open(filepath.Join(d.path, recordName))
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
	if err := os.Rename(staged, filepath.Join(d.path, recordName)); errors.Is(err, fs.ErrNotExist) {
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

func (d *directory) Holds(_ context.Context, dir string) (bool, error) {
	entries, err := os.ReadDir(filepath.Join(d.path, dir))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return len(entries) > 0, err
}

func (d *directory) Term(number int64) litestream.ReplicaClient {
	client := file.NewReplicaClient(filepath.Join(d.path, TermDir(number)))
	client.SetLogger(d.log)
	return mounted{client, d}
}

// mounted fails while the replica is not there. Litestream would list it
// as empty, and make it anew on whatever disk lies under the mount point.
type mounted struct {
	*file.ReplicaClient
	root *directory
}

func (m mounted) check() error {
	_, err := os.Stat(filepath.Join(m.root.path, recordName))
	return err
}

func (m mounted) LTXFiles(ctx context.Context, level int, seek ltx.TXID, metadata bool) (ltx.FileIterator, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	return m.ReplicaClient.LTXFiles(ctx, level, seek, metadata)
}

func (m mounted) WriteLTXFile(ctx context.Context, level int, first, last ltx.TXID, r io.Reader) (*ltx.FileInfo, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	info, err := m.ReplicaClient.WriteLTXFile(ctx, level, first, last, r)
	// Litestream has made the file and its directories private.
	follow := m.root.rights()
	for path := m.LTXFilePath(level, first, last); len(path) > len(m.root.path); path = filepath.Dir(path) {
		follow.Offer(path)
	}
	return info, err
}
