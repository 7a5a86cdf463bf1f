package runner

import (
	"context"
	"fmt"

	"github.com/litepace/litepace/tool/internal/bench/dataset"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
)

// store is a trial's copy of the data, as the runner reaches it past the worker.
type store interface {
	// ready comes before each round. With reset, it puts the original rows back.
	ready(ctx context.Context, reset bool) error
	// settle comes after a round that wrote.
	settle() error
	count(ctx context.Context, query string) (int64, error)
	countRows(ctx context.Context, table string) (int64, error)
	remove(ctx context.Context) error
}

// fileStore is a SQLite file in the case's directory, which is removed as a whole.
type fileStore struct {
	data *dataset.Dataset
	path string
}

func (f fileStore) ready(ctx context.Context, reset bool) error {
	if !reset {
		return nil
	}
	if err := f.data.RestoreTo(ctx, f.path); err != nil {
		return err
	}
	return f.settle()
}

func (f fileStore) settle() error { return dataset.Sync(f.path) }

func (f fileStore) count(ctx context.Context, query string) (int64, error) {
	return dataset.Count(ctx, f.path, query)
}

func (f fileStore) countRows(ctx context.Context, table string) (int64, error) {
	return dataset.CountRows(ctx, f.path, table)
}

func (fileStore) remove(context.Context) error { return nil }

// beforeRound resets the rows if the case asks for that and they have changed.
func (t *trial) beforeRound(ctx context.Context) error {
	reset := t.of.Reset && len(t.written) > 0 && t.of.Job.Writes()
	if reset {
		clear(t.written)
	}
	if err := t.store.ready(ctx, reset); err != nil {
		return fmt.Errorf("get the data ready for a round: %w", err)
	}
	return nil
}

// checkRound compares the rows that a round says it changed with what the case's check finds.
func (t *trial) checkRound(ctx context.Context, outcomes map[string]loadgen.Outcome) error {
	if t.of.Check == "" {
		return nil
	}
	found, err := t.store.count(ctx, t.of.Check)
	if err != nil {
		return fmt.Errorf("check: %w", err)
	}
	var acknowledged, inDoubt int64
	for op := range t.of.Job.Operations() {
		if op.Statement.Writes {
			acknowledged, inDoubt = acknowledged+outcomes[op.Name].Acknowledged, inDoubt+outcomes[op.Name].InDoubt
		}
	}
	if found < acknowledged || found > acknowledged+inDoubt {
		return fmt.Errorf("changes to %d rows were acknowledged, but the check counts %d", acknowledged, found)
	}
	return nil
}
