// Package durable writes files so that they survive a power cut.
package durable

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/litepace/litepace/tool/internal/replica/rights"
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

// Save replaces a JSON file. Without sync, a power cut may leave the old content, or none.
func Save(path string, value any, r rights.Rights, sync bool) error {
	content, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path+".tmp", content, 0o600)
	}
	if err != nil {
		return err
	}
	if r.Offer(path + ".tmp"); !sync {
		return os.Rename(path+".tmp", path)
	}
	if err := Sync(path + ".tmp"); err != nil {
		return err
	}
	return Rename(path+".tmp", path)
}

// Load reads what [Save] wrote. It leaves the value zero if the file is missing or damaged.
func Load[T any](path string, value *T) {
	var read T
	if content, err := os.ReadFile(path); err == nil && json.Unmarshal(content, &read) == nil {
		*value = read
	}
}
