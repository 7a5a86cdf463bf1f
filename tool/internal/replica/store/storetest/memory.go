// Package storetest has a store for tests, which keeps everything in memory and counts its requests.
package storetest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

// PageSize is how many objects a listing gives at a time.
const PageSize = 1000

// Memory behaves as a bucket does. Its zero value is empty.
type Memory struct {
	mu       sync.Mutex
	objects  map[string]object
	requests int
}

type object struct {
	store.Object
	content []byte
}

func (m *Memory) request() (done func()) {
	m.mu.Lock()
	if m.requests++; m.objects == nil {
		m.objects = map[string]object{}
	}
	return m.mu.Unlock
}

// Requests returns how many there have been since the last call.
func (m *Memory) Requests() (n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, m.requests = m.requests, 0
	return n
}

// Keys returns those that contain a text, in order.
func (m *Memory) Keys(text string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.objects)), func(key string) bool { return !strings.Contains(key, text) })
}

// Garble flips a bit of an object. Unless silently, its tag changes too.
func (m *Memory) Garble(key string, silently bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	o := m.objects[key]
	o.content = bytes.Clone(o.content)
	if o.content[len(o.content)-1] ^= 1; !silently {
		o.Tag += "!"
	}
	m.objects[key] = o
}

func (m *Memory) put(key string, content []byte) store.Object {
	o := store.Object{Key: key, Size: int64(len(content)), Time: time.Now(), Tag: fmt.Sprintf("%.8x", sha256.Sum256(content))}
	m.objects[key] = object{o, content}
	return o
}

func (*Memory) String() string                { return "memory" }
func (*Memory) Path(string) string            { return "" }
func (*Memory) Prepare(context.Context) error { return nil }

func (*Memory) Key(f store.File) string {
	return fmt.Sprintf("%s/%04x/%s", store.TermDir(f.History, f.Term), f.Level, ltx.FormatFilename(f.Min, f.Max))
}

func (m *Memory) Read(context.Context) ([]byte, store.Version, error) {
	defer m.request()()
	return m.objects[store.RecordName].content, store.Version(m.objects[store.RecordName].Tag), nil
}

func (m *Memory) Swap(_ context.Context, old store.Version, record []byte) (store.Version, error) {
	defer m.request()()
	if store.Version(m.objects[store.RecordName].Tag) != old {
		return "", store.ErrConflict
	}
	return store.Version(m.put(store.RecordName, record).Tag), nil
}

func (m *Memory) Holds(ctx context.Context, dir string) (bool, error) {
	page, _, err := m.List(ctx, dir, "")
	return len(page) > 0, err
}

func (m *Memory) List(_ context.Context, dir, token string) (page []store.Object, next string, err error) {
	defer m.request()()
	for _, key := range slices.Sorted(maps.Keys(m.objects)) {
		if len(page) == PageSize {
			return page, page[PageSize-1].Key, nil
		} else if key > token && (dir == "" || strings.HasPrefix(key, dir+"/")) {
			page = append(page, m.objects[key].Object)
		}
	}
	return page, "", nil
}

func (m *Memory) Open(_ context.Context, key string, offset, size int64) (io.ReadCloser, error) {
	defer m.request()()
	o, found := m.objects[key]
	if !found {
		return nil, fs.ErrNotExist
	} else if size == 0 {
		size = o.Size
	}
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(o.content), offset, size)), nil
}

func (m *Memory) Put(_ context.Context, key string, content store.Content) (store.Object, error) {
	defer m.request()()
	all, err := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	return m.put(key, all), err
}

func (m *Memory) Delete(_ context.Context, keys []string) error {
	defer m.request()()
	for _, key := range keys {
		delete(m.objects, key)
	}
	return nil
}
