package dataset

import (
	"os"

	"golang.org/x/sys/unix"
)

// Cool drops the file at path, which must be synced, from the file cache.
func Cool(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}
