package litepace

import (
	"context"
	"fmt"

	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/internal/writer"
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

// braked is a writer's gate that first waits for the replica.
type braked struct {
	writer.Gate
	brake *supervisor.Brake
}

func (db *DB) withMaxLag(gate writer.Gate) writer.Gate {
	if brake := db.visit.Brake(db.file.BusyTimeout); brake != nil {
		return braked{gate, brake}
	}
	return gate
}

func (b braked) Enter(ctx context.Context) error {
	if err := b.brake.Wait(ctx); err != nil {
		return err
	}
	return b.Gate.Enter(ctx)
}
