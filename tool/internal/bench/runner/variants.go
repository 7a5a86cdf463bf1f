package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/litepace/litepace/tool/internal/bench/dataset"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/plan"
)

// migration identifies a variant of some data, such as one with more indexes.
type migration struct {
	data   *dataset.Dataset
	script string
}

func (s *Session) migrate(ctx context.Context, m migration) (_ *dataset.Dataset, err error) {
	if s.migrated[m] == nil {
		if err := ensureRoom(ctx, s.scratch, m.data.Bytes); err != nil {
			return nil, err
		}
		s.migrated[m], err = m.data.Migrate(ctx, filepath.Join(s.scratch, fmt.Sprintf("migrated-%d.db", len(s.migrated))), m.script)
	}
	return s.migrated[m], err
}

// WithCopy calls use with the case's job, and with a copy of its data that use may spoil.
func (s *Session) WithCopy(ctx context.Context, planned plan.Case, use func(path string, job loadgen.Job) error) (err error) {
	c, err := s.prepare(ctx, planned)
	if err != nil {
		return err
	}
	if err := ensureRoom(ctx, s.scratch, c.data.Bytes); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(s.scratch, "copy-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "copy.db")
	if err := c.data.CopyTo(ctx, path, false); err != nil {
		return err
	}
	return use(path, c.Job)
}
