package stream

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/benbjohnson/litestream"
	"modernc.org/sqlite"

	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replicate/durable"
)

const (
	backstopBytes = 56 << 20
	// This is also how long a restart holds the application's writer for a reader that will not leave.
	busyTimeout = 250 * time.Millisecond
)

// tuneConnections reaches the connections that Litestream opens, which it knows by their DSN.
// Its commit after a checkpoint then shrinks a large WAL file: its own way, a TRUNCATE
// checkpoint, costs a snapshot. And that commit does not sync while the writer is held.
var tuneConnections = sync.OnceFunc(func() {
	sqlite.RegisterConnectionHook(func(conn sqlite.ExecQuerierContext, dsn string) error {
		if !strings.Contains(dsn, "wal_autocheckpoint(0)") {
			return nil
		}
		settings := fmt.Sprintf("PRAGMA journal_size_limit = %d; PRAGMA synchronous = normal", supervisor.KeepWALBytes)
		_, err := conn.ExecContext(context.Background(), settings, nil)
		return err
	})
})

// prepare does what it can of a checkpoint's work while the application still writes.
func (s *Stream) prepare() error {
	if err := durable.Sync(s.db.WALPath()); err != nil {
		return err
	}
	return s.capture()
}

// checkpoint reports whether the WAL started over.
func (s *Stream) checkpoint(waitForReaders bool) (restarted bool, err error) {
	s.wal.Lock()
	defer s.wal.Unlock()
	if err := context.Cause(s.ctx); err != nil {
		return false, err
	}
	mode := litestream.CheckpointModePassive
	if waitForReaders {
		// If another process commits just before a RESTART, Litestream
		// has to take a snapshot. So it is used only while none is writing.
		if err := s.captureLocked(); err != nil {
			return false, err
		}
		if pos, err := s.db.Pos(); err == nil && pos.TXID == s.checkpointed {
			mode = litestream.CheckpointModeRestart
		}
	}
	before, err := s.walHeader()
	if err != nil {
		return false, err
	}
	if err := s.db.Checkpoint(s.ctx, mode); err != nil && !strings.Contains(err.Error(), "SQLITE_BUSY") {
		return false, err
	}
	pos, err := s.db.Pos()
	if err != nil {
		return false, err
	}
	s.checkpointed = pos.TXID
	after, err := s.walHeader()
	return after != before, err
}

func (s *Stream) walHeader() (header [litestream.WALHeaderSize]byte, err error) {
	f, err := os.Open(s.db.WALPath())
	if err != nil {
		return header, err
	}
	defer f.Close()
	_, err = f.ReadAt(header[:], 0)
	return header, err
}
