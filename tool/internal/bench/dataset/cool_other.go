//go:build !linux

package dataset

// Cool does nothing: only Linux lets a process drop a file from the file cache.
func Cool(string) error { return nil }
