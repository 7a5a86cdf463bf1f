package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/dataset"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

// preparedCase is a case whose data is built and whose SQL is known to be good.
type preparedCase struct {
	plan.Case
	dataset.Compiled
	data *dataset.Dataset
	// migrated holds the data after each of the case's migrations.
	migrated map[string]*dataset.Dataset
}

// Check builds the case's data, and finds the mistakes in its SQL.
func (s *Session) Check(ctx context.Context, planned plan.Case) error {
	c, err := s.prepare(ctx, planned)
	if err != nil {
		return err
	}
	if c.Check != "" {
		if _, err := c.data.Count(ctx, c.Check); err != nil {
			return fmt.Errorf("check: %w", err)
		}
	}
	return s.checkOnPostgres(ctx, c)
}

func (s *Session) prepare(ctx context.Context, c plan.Case) (prepared preparedCase, err error) {
	prepared.Case = c
	if prepared.data, err = s.data(ctx, c); err != nil {
		return prepared, err
	}
	if prepared.Compiled, err = prepared.data.Compile(ctx, c.Groups); err != nil {
		return prepared, err
	}
	if c.CutOff && prepared.Job.Writes() {
		return prepared, errors.New("cut_off is for cases that only read, since a cancelled write may or may not commit")
	}
	prepared.Job.Calls, prepared.Job.CutOff = c.Calls, c.CutOff
	prepared.migrated = map[string]*dataset.Dataset{}
	for _, script := range c.Migrations {
		if prepared.migrated[script], err = s.migrate(ctx, migration{prepared.data, script}); err != nil {
			return prepared, err
		}
	}
	var files []string
	for i := range c.Targets {
		files = append(files, prepared.fileOf(i))
	}
	slices.Sort(files)
	return prepared, ensureRoom(ctx, s.scratch, prepared.data.Bytes*int64(len(slices.Compact(files))))
}

// fileOf names a target's copy of the data. Targets that only read in WAL mode
// share one, so that a large file fits the disk and the file cache once, not many times.
func (c preparedCase) fileOf(i int) string {
	config := c.Targets[i]
	intrusive := func(p target.Pragma) bool { return !slices.Contains(localPragmas, p.Name) }
	if config.NeedsWAL() && !c.Job.Writes() && c.WarmUp > 0 && !slices.ContainsFunc(config.Pragmas, intrusive) {
		return fmt.Sprintf("shared-%d.db", slices.IndexFunc(c.Targets, func(other target.Config) bool {
			return c.Migrations[other.Name] == c.Migrations[config.Name]
		}))
	}
	return fmt.Sprintf("target-%d.db", i)
}

// localPragmas change nothing for other processes that have the file open in WAL mode.
var localPragmas = []string{"busy_timeout", "journal_mode", "foreign_keys", "temp_store", "cache_size", "mmap_size", "synchronous"}

func (s *Session) data(ctx context.Context, c plan.Case) (*dataset.Dataset, error) {
	if built := s.built[c.Data]; built != nil {
		return built, nil
	}
	s.report("building the data for " + c.Title())
	data := c.Data
	if exists(data.SaveAs) {
		if !data.Keep {
			return nil, fmt.Errorf("%s exists; add --keep to measure it as it is, or remove it", data.SaveAs)
		}
		data = plan.Data{Source: workload.Source{Database: data.SaveAs}}
	}
	built, err := build(ctx, filepath.Join(s.scratch, fmt.Sprintf("data-%d.db", len(s.built))), data, s.seed)
	if err != nil {
		return nil, err
	}
	if data.SaveAs != "" {
		if err := built.CopyTo(ctx, data.SaveAs, false); err != nil {
			return nil, err
		}
	}
	s.built[c.Data] = built
	return built, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func build(ctx context.Context, path string, data plan.Data, seed uint64) (*dataset.Dataset, error) {
	var size int64
	if data.Database != "" {
		info, err := os.Stat(data.Database)
		if err != nil {
			return nil, fmt.Errorf("database: %w", err)
		}
		size = info.Size()
	}
	if err := ensureRoom(ctx, filepath.Dir(path), size); err != nil {
		return nil, err
	}
	return dataset.Build(ctx, path, data, seed)
}
