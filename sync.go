package litepace

import (
	"context"
	"fmt"

	"github.com/litepace/litepace/internal/supervisor"
)

// ErrNotReplicated is a [DB.Sync] on a database that no `litepace run` is replicating.
var ErrNotReplicated = supervisor.ErrAbsent

// Sync returns once every earlier commit is in the replica, and the `litepace run` that
// supervises this file has confirmed that it is still the primary. Those commits then survive
// the loss of this machine. Concurrent callers share one upload.
//
// While the replica is unreachable Sync waits, so give it a deadline. After an error the
// commits stand in the local file, but a failover may lose them.
func (db *DB) Sync(ctx context.Context) error {
	switch {
	case db.syncer == nil:
		return fmt.Errorf("%w (only a file in ReadWrite mode can be)", ErrNotReplicated)
	case db.writer.Nested(ctx):
		return fmt.Errorf("%w (call Sync after Write has returned, since nothing of it is committed before)", ErrNested)
	}
	return db.syncer.Sync(ctx)
}
