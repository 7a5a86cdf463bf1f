// Package durable writes files so that they survive a power cut.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// Write writes a file and syncs its content. A new file is private.
func Write(path string, content []byte) error {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	return Sync(path)
}

// Rename renames a file, and syncs the directory that it is now in.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// Sync syncs a file or a directory. Closing any descriptor of a file drops all of the process's
// POSIX locks on it, so path must not be an open database or its -shm file.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
