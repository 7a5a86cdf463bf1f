package postgres

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	embedded "github.com/fergusstrange/embedded-postgres"
)

const fetchedVersion = embedded.V18

// fetchedPrograms returns the directory of the cached server programs, which
// the first call on a machine downloads.
func fetchedPrograms(ctx context.Context) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "postgresql-"+string(fetchedVersion))
	programs := filepath.Join(home, "bin")
	if _, err := os.Stat(programs); err == nil {
		return programs, nil
	}
	staging, err := os.MkdirTemp(cache, "fetching-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)

	fetched := make(chan error, 1)
	go func() { fetched <- fetch(staging) }() // the library takes no context
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-fetched:
		if err != nil {
			return "", fmt.Errorf("fetch version %s: %w; without a network, use --postgres-bin or --postgres", fetchedVersion, err)
		}
	}
	// The rename publishes a whole installation. It fails if another run was first.
	if err := os.Rename(filepath.Join(staging, "home"), home); err != nil && !os.IsExist(err) {
		return "", err
	}
	return programs, nil
}

// cacheDir is not in root's home, which the server's account could not enter.
func cacheDir() (dir string, err error) {
	dir = "/var/cache"
	if os.Geteuid() != 0 {
		if dir, err = os.UserCacheDir(); err != nil {
			return "", err
		}
	}
	dir = filepath.Join(dir, "litepace")
	return dir, os.MkdirAll(dir, 0o755)
}

// fetch unpacks the programs into dir/home. The library has no call that only
// fetches, and cannot run a server for root. So it is asked for a server that
// initdb refuses to make, which stops it just after the unpacking.
func fetch(dir string) error {
	err := embedded.NewDatabase(embedded.DefaultConfig().
		Version(fetchedVersion).Port(0).Encoding("none").Logger(io.Discard).
		CachePath(dir).BinariesPath(filepath.Join(dir, "home")).RuntimePath(filepath.Join(dir, "run")),
	).Start()
	if err != nil && strings.HasPrefix(err.Error(), "unable to init database") {
		return nil
	}
	return err
}
