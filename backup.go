package litepace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// Backup writes a compact copy of one snapshot to a new file, while reads and writes go on.
// The copy holds every commit made before, and appears at path only once it is whole and synced.
// Only its owner may read it. A file at path that is not empty is an error, and is left alone.
func (db *DB) Backup(ctx context.Context, path string) error {
	err := db.readers.Borrow(ctx, caller.Method("Backup"), db.insideRead(ctx), func(c *conn.Conn) error { return backup(c, path) })
	if err == nil || errors.Is(err, ctx.Err()) || errors.Is(err, ErrClosed) {
		return err
	}
	return dberr.New(dberr.CodeOf(err), "", "cannot back up to %s: %s", path, dberr.Reason(err)).CausedBy(err)
}

func backup(c *conn.Conn, path string) error {
	if path == "" {
		return errors.New("that is not a file name")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := checkVacant(path); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err = c.CopyToFile(partial.Name()); err == nil {
		err = partial.Sync()
	}
	if err = errors.Join(err, partial.Close(), checkVacant(path)); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(path))
}

// checkVacant also looks for another database's journal, which SQLite would play into the copy.
func checkVacant(path string) error {
	for _, name := range []string{path, path + "-wal", path + "-journal"} {
		if info, err := os.Stat(name); err == nil && (info.Size() > 0 || info.IsDir()) {
			return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
		}
	}
	return nil
}

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" { // it has no such call
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
