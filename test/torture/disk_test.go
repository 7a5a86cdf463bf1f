//go:build linux

package torture

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
)

// disks maps a directory to the *disk that its files are on. Other files are left alone.
var disks sync.Map

// disk knows which data a power cut would keep. The real files play the operating system's cache.
type disk struct {
	dir string

	mu     sync.Mutex
	files  map[string]*storedFile // by base name
	before func(operation) fault  // runs with mu held
}

type storedFile struct {
	synced   []byte
	unsynced []change
}

// change is a write, or without data a truncation.
type change struct {
	offset int
	data   []byte
}

func (c change) applyTo(content []byte) []byte {
	end := c.offset + len(c.data)
	content = append(content, make([]byte, max(end-len(content), 0))...)
	if c.data == nil {
		return content[:end]
	}
	copy(content[c.offset:], c.data)
	return content
}

// operation is a write, a truncation or a sync.
type operation struct {
	kind, file string
	bytes      int
}

// fault makes an operation fail, unless it is zero.
type fault struct {
	errno   syscall.Errno
	written int // the bytes of a write that arrive all the same
}

// newDisk returns a disk that holds files, which are synced.
func newDisk(t *testing.T, files map[string][]byte) *disk {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	d := &disk{dir: dir, files: map[string]*storedFile{}}
	for name, content := range files {
		d.files[name] = &storedFile{synced: slices.Clone(content)}
	}
	must(t, writeFiles(dir, files))
	disks.Store(dir, d)
	return d
}

func (d *disk) remove() error {
	disks.Delete(d.dir)
	return os.RemoveAll(d.dir)
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// watch has before decide on each later operation.
func (d *disk) watch(before func(operation) fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.before = before
}

const sectorBytes = 512

// image returns the files as a crash would leave them, if each unsynced sector and truncation
// survived with the given chance: 1 for the end of a process, less for a power cut. The caller holds mu.
func (d *disk) image(random *rand.Rand, chance float64) map[string][]byte {
	image := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		content := slices.Clone(d.files[name].synced)
		for _, c := range d.files[name].unsynced {
			for more := true; more; more = len(c.data) > 0 {
				n := min(len(c.data), sectorBytes-c.offset%sectorBytes)
				if random.Float64() < chance {
					content = change{c.offset, c.data[:n]}.applyTo(content)
				}
				c = change{c.offset + n, c.data[n:]}
			}
		}
		image[name] = content
	}
	return image
}

// perform runs do with the operation's fault, and returns that.
func (d *disk) perform(op operation, do func(*storedFile, fault) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var f fault
	if d.before != nil {
		f = d.before(op)
	}
	if d.files[op.file] == nil {
		d.files[op.file] = &storedFile{}
	}
	if err := do(d.files[op.file], f); err != nil || f.errno == 0 {
		return err
	}
	return &os.PathError{Op: op.kind, Path: op.file, Err: f.errno}
}

func diskOf(path string) *disk {
	found, _ := disks.Load(filepath.Dir(path))
	d, _ := found.(*disk)
	return d
}

// Delete takes effect at once, which is the worst case for a WAL.
func (d *disk) Delete(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.files, name)
}

func (d *disk) Write(name string, p []byte, offset int64, write func([]byte) error) error {
	return d.perform(operation{"write", name, len(p)}, func(stored *storedFile, fault fault) error {
		if fault.errno != 0 {
			p = p[:fault.written]
		}
		if len(p) == 0 {
			return nil
		}
		stored.unsynced = append(stored.unsynced, change{int(offset), slices.Clone(p)})
		return write(p)
	})
}

func (d *disk) Truncate(name string, size int64, truncate func() error) error {
	return d.perform(operation{kind: "truncate", file: name}, func(stored *storedFile, fault fault) error {
		if fault.errno != 0 {
			return nil
		}
		stored.unsynced = append(stored.unsynced, change{offset: int(size)})
		return truncate()
	})
}

func (d *disk) Sync(name string) error {
	return d.perform(operation{kind: "sync", file: name}, func(stored *storedFile, fault fault) error {
		if fault.errno == 0 {
			for _, c := range stored.unsynced {
				stored.synced = c.applyTo(stored.synced)
			}
			stored.unsynced = nil
		}
		return nil
	})
}
