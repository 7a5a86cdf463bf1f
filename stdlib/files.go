package stdlib

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/session"
)

// files is the databases that this package has open. Opening and closing happen outside its lock.
var files = struct {
	sync.Mutex
	open map[fileKey]*file
}{open: map[fileKey]*file{}}

type fileKey struct {
	path, memoryName string
	mode             litepace.Mode
	engine           litepace.Engine
}

// file is one database, however often it has been opened.
type file struct {
	key    fileKey
	users  int            // connections and connectors; guarded by files
	opened *conn.Database // guarded by files too

	mu        sync.Mutex
	db        *litepace.DB // nil until it has opened
	host      *session.Host
	profileOf func(litepace.Options) conn.Profile
	first     settings // those of the shared connections
	pools     map[settings]*session.Pool
}

// settings are equal for two opens whose connections would do for each other.
type settings struct {
	text      string
	onConnect *Driver
	queryOnly bool
}

func (s *source) settings() settings {
	found := settings{text: fmt.Sprint(s.options.Durability, s.options.BusyTimeout, s.pragmas), queryOnly: s.queryOnly}
	if s.options.OnConnect != nil {
		found.onConnect = s.driver
	}
	return found
}

// openFile returns a file that must be released.
func openFile(ctx context.Context, source *source) (f *file, err error) {
	key := fileKey{source.path, source.memoryName, source.options.Mode, source.options.Engine}
	if source.path != inMemory {
		key.path = realPath(source.path)
	}
	f = find(key, source.private)
	opened := false
	defer func() { // also when OnConnect panics
		if !opened {
			_ = f.release() // the failure says more
		}
	}()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db == nil {
		err = f.open(ctx, source)
	}
	opened = err == nil
	return f, err
}

// realPath sees through links, also if the file is yet to be created.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	} else if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func find(key fileKey, private bool) *file {
	files.Lock()
	defer files.Unlock()
	f := files.open[key]
	if f == nil || private || f.opened != nil && f.opened.Moved() {
		if f = (&file{key: key}); !private {
			files.open[key] = f
		}
	}
	f.users++
	return f
}

func (f *file) open(ctx context.Context, source *source) (err error) {
	if source.mustExist {
		if _, err := os.Stat(source.path); err != nil {
			return dberr.New(dberr.CantOpen, "", "%w", err)
		}
	}
	opening, options := &session.Opening[litepace.Options]{Pragmas: source.pragmas}, source.options
	db, err := litepace.Open(opening.In(ctx), source.path, options)
	if errors.Is(err, litepace.ErrReadOnly) && options.Mode == litepace.ReadWrite { // SQLite reads a file that it may not write
		opening, options.Mode = &session.Opening[litepace.Options]{Pragmas: source.pragmas}, litepace.ReadOnly
		db, err = litepace.Open(opening.In(ctx), source.path, options)
	}
	if err != nil {
		return err
	}
	f.db, f.host, f.profileOf, f.first = db, opening.Host, opening.ProfileOf, source.settings()
	f.first.queryOnly = false
	f.pools = map[settings]*session.Pool{f.first: session.NewPool(f.host, f.host.File.Profile, session.ShareAll, opening.First)}
	files.Lock()
	defer files.Unlock()
	f.opened = f.host.File
	return nil
}

// pool returns the pool for source's settings. Unless those are the first open's, it shares only the writer's turn.
func (f *file) pool(source *source) *session.Pool {
	f.mu.Lock()
	defer f.mu.Unlock()
	wanted := source.settings()
	if f.pools[wanted] == nil {
		profile, sharing := f.profileOf(source.options), session.ShareNothing
		if profile.Lax, profile.Pragmas = true, source.pragmas; source.queryOnly {
			profile.Pragmas = append(slices.Clone(source.pragmas), conn.Pragma{Name: "query_only", Value: "1"})
		}
		if wanted.text == f.first.text && wanted.onConnect == f.first.onConnect {
			sharing = session.ShareReads
		}
		f.pools[wanted] = session.NewPool(f.host, profile, sharing)
	}
	return f.pools[wanted]
}

func (f *file) retain() *file {
	files.Lock()
	defer files.Unlock()
	f.users++
	return f
}

func (f *file) release() (err error) {
	files.Lock()
	f.users--
	last := f.users == 0
	if last && files.open[f.key] == f {
		delete(files.open, f.key)
	}
	files.Unlock()
	if !last || f.db == nil {
		return nil
	}
	for _, pool := range f.pools {
		err = errors.Join(err, pool.Close())
	}
	return errors.Join(err, f.db.Close())
}
