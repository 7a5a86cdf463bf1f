package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/dataset"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/postgres"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

// postgresServer opens the session's server when a case first needs it.
func (s *Session) postgresServer(ctx context.Context) (*postgres.Server, error) {
	if s.server == nil && s.serverErr == nil {
		s.report("starting PostgreSQL")
		// Beside the scratch directory, which only our own account may enter.
		s.server, s.serverErr = postgres.Open(ctx, s.runner.Postgres, filepath.Dir(s.scratch))
	}
	return s.server, s.serverErr
}

// checkOnPostgres has the server check the schema and the SQL of a case that will need it.
func (s *Session) checkOnPostgres(ctx context.Context, c preparedCase) (err error) {
	if c.Data.Postgres.Schema == "" || !slices.ContainsFunc(c.Targets, func(t target.Config) bool { return t.PostgreSQL }) {
		return nil
	}
	server, err := s.postgresServer(ctx)
	if err != nil {
		if s.runner.Postgres == (postgres.Options{}) {
			return nil // no mistake of the user's: these targets will fail, and the others can run
		}
		return err
	}
	schema, err := server.NewSchema(ctx, c.Data.Postgres.Schema)
	if err != nil {
		return c.Data.Place.Key("postgres").Key("schema").Wrap(fmt.Errorf("postgres.schema: %w", err))
	}
	defer func() { err = errors.Join(err, schema.Drop(ctx)) }()
	for g, group := range c.postgresJob().Groups {
		for i, op := range group.Operations {
			if err := schema.Check(ctx, op.Statement); err != nil {
				place := c.Groups[g].Operations[i].Place.Key("postgres").Key("sql")
				return place.Wrap(fmt.Errorf("on PostgreSQL: %w; postgres.sql gives it SQL of its own", err))
			}
		}
	}
	if c.Check != "" {
		if _, err := schema.Count(ctx, c.Check); err != nil {
			return fmt.Errorf("check on PostgreSQL: %w", err)
		}
	}
	return nil
}

// postgresJob returns the case's job in PostgreSQL's dialect.
func (c preparedCase) postgresJob() loadgen.Job {
	job := c.Job
	job.Groups = slices.Clone(job.Groups)
	for g := range job.Groups {
		job.Groups[g].Operations = slices.Clone(job.Groups[g].Operations)
		for i, op := range c.Groups[g].Operations {
			statement := &job.Groups[g].Operations[i].Statement
			statement.SQL = cmp.Or(op.Postgres.SQL, postgres.Renumber(statement.SQL))
			statement.AfterCopy, statement.Model = op.Postgres.AfterCopy, op.Postgres.Model
			statement.Steps = slices.Clone(statement.Steps)
			for k, step := range statement.Steps {
				statement.Steps[k].SQL = cmp.Or(op.Steps[step.Number-1].Postgres.SQL, postgres.Renumber(step.SQL))
			}
		}
	}
	return job
}

// openSchema gives the trial a schema with the data in it, and tells its config the way there.
func (t *trial) openSchema(ctx context.Context, s *Session) error {
	if t.of.Data.Postgres.Schema == "" {
		return target.Cannot("the workload has no postgres.schema")
	}
	server, err := s.postgresServer(ctx)
	if err != nil {
		return err
	}
	if err := server.Configure(ctx, t.config.Server); err != nil {
		return err
	}
	schema, err := server.NewSchema(ctx, t.of.Data.Postgres.Schema)
	if err != nil {
		return err
	}
	t.store = schemaStore{server: server, settings: t.config.Server, schema: schema, data: t.of.data}
	t.of.Job = t.of.postgresJob()
	if t.config.Endpoint, err = schema.Endpoint(t.of.Latency); err != nil {
		return err
	}
	return schema.Fill(ctx, t.of.data)
}

// noteServerDisk says so if our own server had to keep its data on another file system than SQLite's files.
func (t *trial) noteServerDisk(ctx context.Context, s *Session) error {
	if !t.config.PostgreSQL || s.server.DataDir() == "" {
		return nil
	}
	fileSystem, err := fileSystemOf(ctx, s.server.DataDir())
	if fileSystem != s.Machine.FileSystem {
		t.result.Settings["file_system"] = fileSystem
	}
	return err
}

// schemaStore is a scratch schema. The server is shared, so each turn starts by giving it the target's settings.
type schemaStore struct {
	server   *postgres.Server
	settings map[string]string
	schema   *postgres.Schema
	data     *dataset.Dataset
}

func (s schemaStore) ready(ctx context.Context, reset bool) error {
	if err := s.server.Configure(ctx, s.settings); err != nil || !reset {
		return err
	}
	return s.schema.Fill(ctx, s.data)
}

func (schemaStore) settle() error { return nil }

func (s schemaStore) count(ctx context.Context, query string) (int64, error) {
	return s.schema.Count(ctx, query)
}

func (s schemaStore) countRows(ctx context.Context, table string) (int64, error) {
	return s.schema.CountRows(ctx, table)
}

func (s schemaStore) remove(ctx context.Context) error { return s.schema.Drop(ctx) }
