package dataset

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// CopyTo writes a copy of the database to a new file, and to the disk. That leaves it in the file cache too.
func (d *Dataset) CopyTo(ctx context.Context, path string, wal bool) error {
	original, err := os.Open(d.path)
	if err != nil {
		return err
	}
	defer original.Close()
	duplicate, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(duplicate, original)
	if err = errors.Join(err, duplicate.Sync(), duplicate.Close()); err == nil && wal {
		err = withConn(ctx, path, func(conn *sqlite3.Conn) error { return conn.Exec("PRAGMA journal_mode = wal") })
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// Migrate returns a copy at path on which script has run.
func (d *Dataset) Migrate(ctx context.Context, path, script string) (*Dataset, error) {
	if err := d.CopyTo(ctx, path, false); err != nil {
		return nil, err
	}
	err := withConn(ctx, path, func(conn *sqlite3.Conn) error {
		return conn.Exec("PRAGMA synchronous = off;" + script + userdb.DropSamples)
	})
	if err != nil {
		return nil, err
	}
	return finished(path, d.Rows, d.seed)
}

// Sync flushes a database and its WAL, so that the kernel does not write them
// back during a measurement. The calling process must not have the database
// open: closing a file drops all of the process's locks on it.
func Sync(path string) error {
	for _, name := range []string{path, path + "-wal"} {
		file, err := os.OpenFile(name, os.O_WRONLY, 0)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Warm reads the file at path through, which brings it into the file cache.
func Warm(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}
