package litepace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/litepace/litepace/internal/supervisor"
)

// Remove deletes a database that nobody has open, with its WAL. If there is none, the error matches [fs.ErrNotExist].
//
// Under `litepace run --dir`, a database that is deleted in any other way is restored. Remove has its last
// commits uploaded, and returns once the replica records that it has ended. While the replica is
// unreachable it waits, and after an error the database may still go.
func Remove(ctx context.Context, path string) error {
	absolute, err := checkPath(path, ReadOnly)
	if err == nil {
		err = remove(ctx, absolute)
	}
	if err != nil {
		return fmt.Errorf("litepace: cannot remove the database: %w", err)
	}
	return nil
}

func remove(ctx context.Context, path string) error {
	if info, err := os.Lstat(path); err != nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if supervised, err := supervisor.RemoveDatabase(ctx, path); supervised {
		return err
	}
	// The database goes first: without its WAL it would open, and lack commits.
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
