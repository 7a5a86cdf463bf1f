package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/litepace/litepace/tool/internal/replica/durable"
)

const (
	partialSuffix = ".tmp"
	abandonedAge  = time.Hour
)

func (*directory) Key(f File) string { return f.key("ltx/%d") }

func (d *directory) Path(key string) string { return filepath.Join(d.path, key) }

// mounted fails while the replica is not there. It would list as empty,
// and be made anew on whatever disk lies under the mount point.
func (d *directory) mounted() error {
	if _, err := os.Stat(d.Path(RecordName)); err != nil {
		return fmt.Errorf("it is not mounted, or has lost its record: %v", err) //nolint:errorlint // no object is missing
	}
	return nil
}

func (d *directory) Holds(_ context.Context, dir string) (bool, error) {
	entries, err := os.ReadDir(d.Path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return len(entries) > 0, err
}

// List has one page. On its way it deletes what an interrupted Put has left.
func (d *directory) List(_ context.Context, dir, _ string) (page []Object, _ string, err error) {
	err = filepath.WalkDir(d.Path(dir), func(path string, entry fs.DirEntry, err error) error {
		var o Object
		if err == nil && !entry.IsDir() {
			o, err = d.stat(strings.TrimPrefix(path, d.path+"/"))
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || entry.IsDir():
		case !strings.HasSuffix(path, partialSuffix):
			page = append(page, o)
		case time.Since(o.Time) > abandonedAge:
			_ = os.Remove(path) // a reader may lack the right
		}
		return err
	})
	return page, "", errors.Join(err, d.mounted())
}

// stat tags a file with the time of its last change, which no program can set.
func (d *directory) stat(key string) (Object, error) {
	var stat unix.Stat_t
	if err := unix.Stat(d.Path(key), &stat); err != nil {
		return Object{}, &fs.PathError{Op: "stat", Path: d.Path(key), Err: err}
	}
	return Object{key, stat.Size, time.Unix(stat.Mtim.Unix()), fmt.Sprint(stat.Ctim.Nano(), " ", stat.Size)}, nil
}

func (d *directory) Open(_ context.Context, key string, offset, size int64) (io.ReadCloser, error) {
	f, err := os.Open(d.Path(key))
	if err != nil {
		if unmounted := d.mounted(); unmounted != nil {
			return nil, unmounted
		}
		return nil, err
	}
	if size == 0 {
		size = math.MaxInt64 - offset
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, offset, size), f}, nil
}

func (d *directory) Put(ctx context.Context, key string, content Content) (Object, error) {
	if err := d.mounted(); err != nil {
		return Object{}, err
	}
	path, follow := d.Path(key), d.rights()
	partial := path + "." + rand.Text() + partialSuffix
	_, absent := os.Stat(filepath.Dir(path))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Object{}, err
	}
	defer os.Remove(partial)
	if err := copyTo(ctx, partial, content); err != nil {
		return Object{}, err
	}
	follow.Offer(partial)
	err := durable.Rename(partial, path)
	for dir := filepath.Dir(path); err == nil && len(dir) > len(d.path); dir = filepath.Dir(dir) {
		if follow.Offer(dir); absent != nil {
			err = durable.Sync(filepath.Dir(dir))
		}
	}
	if err != nil {
		return Object{}, err
	}
	return d.stat(key)
}

func copyTo(ctx context.Context, path string, content Content) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { _ = f.Close() })() // which ends a long copy
	if _, err := io.Copy(f, io.NewSectionReader(content, 0, content.Size())); err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Delete also removes the directories that it empties. A Put that loses its directory to that fails, and is repeated.
func (d *directory) Delete(_ context.Context, keys []string) error {
	for _, key := range keys {
		if err := os.Remove(d.Path(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for dir := filepath.Dir(key); dir != "." && os.Remove(d.Path(dir)) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	return d.mounted()
}
