package litepace

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/engine/pure"
	"github.com/litepace/litepace/internal/value"
)

// Options configure [Open]. The zero value is right for a server.
type Options struct {
	Engine     Engine
	Durability Durability
	Mode       Mode

	// BusyTimeout bounds the wait for the writer, a reader, or another process's lock. The default is 5 s.
	BusyTimeout time.Duration
	// Readers is how many queries run at once. The default is GOMAXPROCS, up to 64. Reads that
	// are slow, or stay open while their caller works, get up to 320 more connections.
	Readers int
	// CacheBytes bounds the page cache of each connection. By default the caches
	// of the whole DB share 160 MiB, whatever the number of cores.
	CacheBytes int64
	// AllowNetworkFS permits WAL mode on a network file system.
	// That is safe only if a single machine ever opens the file.
	AllowNetworkFS bool

	// OnConnect runs on every new connection, after the standard settings. It may be
	// called at any time and from several goroutines, and must not use the DB.
	OnConnect func(ctx context.Context, c *Conn) error
	// Trace is called after each statement and transaction, on the goroutine of its caller.
	// The runs of a [Watch] have no one caller, and get a goroutine and a context of their own.
	Trace func(ctx context.Context, event TraceEvent)
	// Logger hears of trouble that no call returns, such as a read that keeps the WAL growing.
	// The default is [slog.Default].
	Logger *slog.Logger
}

// Engine is a build of SQLite. The zero value needs no cgo. The other one, from
// [github.com/litepace/litepace/native.Engine], is faster and needs a C compiler.
type Engine = engine.Choice

// Durability says what a commit survives. Neither choice can corrupt the database.
type Durability int

const (
	// Normal commits survive a crash of the program. A power cut can undo the last of them.
	Normal Durability = iota
	// Full commits are synced to disk before they are acknowledged.
	Full
)

// Mode says how the file is opened.
type Mode int

const (
	// ReadWrite creates the file if need be, and puts it in WAL mode.
	ReadWrite Mode = iota
	// ReadOnly reads a file in any journal mode, which other processes may be changing.
	ReadOnly
	// Immutable reads a file that nobody changes, such as one baked into an image. It takes no locks.
	Immutable
	// Memory loads the file, indexes included, and never writes back. Changes last until Close.
	Memory
)

var accessOf = map[Mode]conn.Access{ReadWrite: conn.ReadWrite, ReadOnly: conn.ReadOnly, Immutable: conn.Immutable, Memory: conn.InMemory}

const (
	defaultReaders = 64 // at most
	maxReaders     = 1024
	maxCacheBytes  = conn.DefaultMemoryBytes / 2
	maxBusyTimeout = 24 * time.Hour
)

func (o Options) withDefaults() (Options, error) {
	switch _, known := accessOf[o.Mode]; {
	case !known:
		return o, fmt.Errorf("the Mode %d is unknown", o.Mode)
	case o.Durability != Normal && o.Durability != Full:
		return o, fmt.Errorf("the Durability %d is unknown", o.Durability)
	case o.BusyTimeout != 0 && (o.BusyTimeout < time.Millisecond || o.BusyTimeout > maxBusyTimeout):
		return o, fmt.Errorf("a BusyTimeout of %v is not between 1ms and %v; it is a time.Duration, as in 5*time.Second", o.BusyTimeout, maxBusyTimeout)
	case o.Readers < 0 || o.Readers > maxReaders:
		return o, fmt.Errorf("%d Readers is not between 1 and %d", o.Readers, maxReaders)
	case o.CacheBytes < 0 || o.CacheBytes > maxCacheBytes:
		return o, fmt.Errorf("%d CacheBytes is not between 1 and %d", o.CacheBytes, maxCacheBytes)
	}
	o.BusyTimeout = cmp.Or(o.BusyTimeout, 5*time.Second)
	o.Readers = cmp.Or(o.Readers, min(runtime.GOMAXPROCS(0), defaultReaders))
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o, nil
}

func (o Options) database(path string) *conn.Database {
	return &conn.Database{
		Engine: cmp.Or[engine.Engine](engine.Unseal(o.Engine), engine.Default, pure.Engine{}),
		Path:   path, Access: accessOf[o.Mode], Profile: o.profile(),
		CacheBytes: o.CacheBytes, Readers: o.Readers, MemoryBytes: conn.DefaultMemoryBytes,
	}
}

func (o Options) profile() conn.Profile {
	p := conn.Profile{FullSync: o.Durability == Full, BusyTimeout: o.BusyTimeout}
	if o.OnConnect != nil {
		p.OnConnect = func(ctx context.Context, c *conn.Conn) error {
			handle := &Conn{c}
			defer func() { handle.c = nil }()
			return o.OnConnect(ctx, handle)
		}
	}
	return p
}

// Conn is a new connection, for the length of [Options.OnConnect].
type Conn struct{ c *conn.Conn }

// Exec runs statements on this connection alone. Here a PRAGMA may change a setting,
// and ATTACH adds a file, which is always read-only. The settings page_size and
// auto_vacuum shape a file that [Open] creates, and do nothing to any other.
func (c *Conn) Exec(ctx context.Context, query string, args ...any) error {
	if c.c == nil {
		return ErrClosed
	}
	converted, err := value.Convert(query, args, nil)
	if err != nil {
		return err
	}
	c.c.Watch(ctx)
	return c.c.Setup(query, &converted)
}
