// Package userdb reads a database that belongs to somebody else. It writes
// nothing, creates no file beside it, and keeps its writers waiting as little
// as SQLite allows.
//
// SQLite's read-only mode is not enough for that. It leaves -wal and -shm files
// beside a closed database in WAL mode, owned by whoever ran it, and in the other
// modes its lock stops every commit. So a database that no process has open in
// WAL mode is read without locks, and the reading counts only if the files
// stayed the same.
package userdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// ErrNotDatabase is the error for a file that does not begin as a database does.
var ErrNotDatabase = errors.New("the file is not an SQLite database, or it is encrypted")

var errChanged = errors.New("the database changed while it was read")

const (
	lockedQuery  = "mode=ro&_pragma=busy_timeout(5000)"
	pollInterval = 20 * time.Millisecond
)

// Read calls use with one snapshot of the database at path. If a writer spoils
// the snapshot, use is interrupted and called once more, so it must start afresh.
func Read(ctx context.Context, path string, use func(*sqlite3.Conn, File) error) error {
	file, err := stat(path)
	if err != nil {
		return err
	}
	if !file.shared() {
		if err = readUnlocked(ctx, file, use); !errors.Is(err, errChanged) {
			return explain(err)
		}
		if file, err = stat(path); err != nil {
			return err
		}
	}
	if file.WALMode {
		return explain(readSnapshot(ctx, file, URI(file.Path, lockedQuery), use))
	}
	return explain(readCopy(ctx, file, use))
}

func readSnapshot(ctx context.Context, file File, uri string, use func(*sqlite3.Conn, File) error) error {
	return With(ctx, uri, func(conn *sqlite3.Conn) error {
		if _, err := conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true); err != nil {
			return err
		}
		if err := conn.Exec("BEGIN"); err != nil {
			return err
		}
		return use(conn, file)
	})
}

func readUnlocked(ctx context.Context, file File, use func(*sqlite3.Conn, File) error) error {
	query := "mode=ro&immutable=1"
	switch {
	case file.WALBytes > 0:
		// In exclusive mode SQLite indexes the WAL in private memory, not in a -shm file.
		query = "mode=ro&vfs=" + unlockedVFSName + "&_pragma=locking_mode(exclusive)"
	case !file.WALMode:
		// Getting a lock for a moment proves that no commit is half done.
		err := With(ctx, URI(file.Path, lockedQuery), func(conn *sqlite3.Conn) error {
			return conn.Exec("PRAGMA schema_version")
		})
		if err != nil && !errors.Is(err, sqlite3.CORRUPT) {
			return err
		}
	}

	watched, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for watched.Err() == nil && file.unchanged() {
			time.Sleep(pollInterval)
		}
		stop()
	}()
	err := readSnapshot(watched, file, URI(file.Path, query), use)
	if ctx.Err() == nil && (watched.Err() != nil || !file.unchanged()) {
		return errChanged
	}
	return err
}

// readCopy holds up the writers of a rollback journal only while it copies.
func readCopy(ctx context.Context, file File, use func(*sqlite3.Conn, File) error) error {
	dir, err := os.MkdirTemp("", "litepace-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	duplicate := filepath.Join(dir, "copy.db")
	err = With(ctx, URI(file.Path, lockedQuery), func(conn *sqlite3.Conn) error {
		return Copy(conn, duplicate)
	})
	if err != nil {
		return err
	}
	return readSnapshot(ctx, file, URI(duplicate, "mode=ro&immutable=1"), use)
}

func explain(err error) error {
	switch {
	case errors.Is(err, sqlite3.READONLY_ROLLBACK):
		return errors.New("a crash left a transaction half done; opening the database for writing undoes it, with the -journal file")
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("another process has kept an exclusive lock for 5 s: %w", err)
	}
	return err
}
