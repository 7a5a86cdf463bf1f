package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// checkCreatable finds out before the work whether its result will have a place.
func checkCreatable(path, flag string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists; remove it, or choose another file with %s", path, flag)
	}
	_, err := os.Stat(filepath.Dir(path))
	return err
}

// createFile never overwrites.
func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
