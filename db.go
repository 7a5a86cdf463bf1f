package litepace

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/litepace/litepace/internal/checkpoint"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/readers"
	"github.com/litepace/litepace/internal/session"
	"github.com/litepace/litepace/internal/sqldriver"
	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/internal/watch"
	"github.com/litepace/litepace/internal/writer"
)

// DB is an open database. It is safe for concurrent use, and a program needs one for each file.
type DB struct {
	file         *conn.Database
	readers      *readers.Pool
	writer       *writer.Writer           // nil if the database is read-only
	checkpointer *checkpoint.Checkpointer // nil without a WAL of our own
	syncer       *supervisor.Syncer       // nil too
	visit        *supervisor.Visit        // nil without `litepace run`
	optimizer    optimizer
	watches      *watch.Hub
	std          *sql.DB

	log          *slog.Logger
	trace        func(context.Context, TraceEvent)
	transactions atomic.Uint64 // numbers them for trace

	closeOnce sync.Once
	closeErr  error
}

// Open opens the database at path, which is a file name and not a connection string.
// The path ":memory:" gives a new, empty database in memory. The context bounds the opening only.
func Open(ctx context.Context, path string, options Options) (*DB, error) {
	db, err := open(ctx, path, options)
	if err == nil || errors.Is(err, ctx.Err()) {
		return db, err
	}
	if name, _, found := strings.Cut(path, "?"); found && errors.Is(err, errConnectionString) {
		path = name + "?…" // it may hold a key
	}
	failure := dberr.New(dberr.CodeOf(err), "", "cannot open %s: %s", path, dberr.Reason(err))
	return nil, failure.CausedBy(err)
}

func open(ctx context.Context, path string, options Options) (*DB, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	source := ""
	if path == ":memory:" {
		options.Mode = Memory
	} else if source, err = checkPath(path, options.Mode); err != nil {
		return nil, err
	} else if options.Mode != Memory {
		path = source
	}
	db := &DB{file: options.database(path), log: options.Logger, trace: options.Trace}
	defer func() { // also when OnConnect panics
		if db.std != nil {
			return
		}
		if db.writer != nil {
			_ = db.writer.Close(func() {}) // the failure says more
		}
		db.file.Release()
		db.visit.End()
	}()
	if err := db.start(ctx, source, options); err != nil {
		return nil, err
	}
	db.watches = watch.NewHub(db.file, db.runWatched, db.log)
	db.std = sqldriver.Open(sqlBackend{db}, path)
	return db, nil
}

var errConnectionString = errors.New("that is a connection string; pass the file name alone, and any settings in Options")

// checkPath returns the absolute path, which later connections need should the directory change.
func checkPath(path string, mode Mode) (string, error) {
	switch {
	case path == "" || strings.ContainsRune(path, 0):
		return "", errors.New(`that is not a file name; pass ":memory:" for a database without a file`)
	case strings.HasPrefix(path, "file:") || strings.Contains(path, "?") && strings.Contains(path[strings.Index(path, "?"):], "="):
		return "", errConnectionString
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	required := path
	if mode == ReadWrite {
		required = filepath.Dir(path)
	}
	if _, err := os.Stat(required); err != nil {
		return "", dberr.New(dberr.CantOpen, "", "%w", err)
	}
	return path, nil
}

func (db *DB) start(ctx context.Context, source string, options Options) (err error) {
	if options.Mode == ReadWrite {
		if db.visit, err = supervisor.Begin(ctx, source); err != nil {
			return err
		}
	}
	if err := db.file.Acquire(ctx, source); err != nil {
		return err
	}
	if err := db.file.CheckFile(options.AllowNetworkFS); err != nil {
		return err
	}
	db.file.Supervised = db.visit != nil
	opening := session.OpeningOf[Options](ctx)
	if writes := options.Mode == ReadWrite || options.Mode == Memory; opening != nil {
		err = db.connectSessions(ctx, opening, writes)
	} else {
		err = db.connect(ctx, writes)
	}
	if err != nil || db.writer == nil {
		return err
	}
	var gate writer.Gate = writer.OpenGate{}
	if options.Mode == ReadWrite {
		db.checkpointer = checkpoint.Start(db.file, db.readers, db.log)
		gate, db.syncer = db.withMaxLag(db.checkpointer), supervisor.NewSyncer(db.file.Path)
		db.readers.OnLargeWAL(db.checkpointer.Saw)
	}
	db.writer.Start(gate, db.readers.AwaitQueue)
	if opening == nil { // a program that was written for mattn expects no table and no write but its own
		db.optimizer.start(db)
	}
	return nil
}

func (db *DB) connect(ctx context.Context, writes bool) (err error) {
	if writes {
		if db.writer, err = writer.Open(ctx, db.file); err != nil {
			return err
		}
	}
	db.readers, err = readers.Open(ctx, db.file, db.file.Readers)
	return err
}

// Close lets the calls in flight complete, and makes later ones return [ErrClosed].
// A call that is still running after the busy timeout is stopped. Closing twice does nothing more.
func (db *DB) Close() error {
	db.closeOnce.Do(func() {
		defer db.visit.End()
		defer db.file.Release()
		defer sqldriver.Retire(db.std)
		db.watches.Close()
		if db.writer == nil {
			db.closeErr = db.readers.Close()
			return
		}
		db.optimizer.stop()
		// The writer's connection closes last, because the last one folds the WAL into the file.
		var readersErr error
		writerErr := db.writer.Close(func() {
			if db.checkpointer != nil {
				db.checkpointer.Stop()
				db.syncer.Close()
			}
			readersErr = db.readers.Close()
		})
		db.closeErr = errors.Join(readersErr, writerErr)
	})
	return db.closeErr
}
