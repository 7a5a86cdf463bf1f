package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

// Schema is one target's scratch schema. It is alone on the search path of
// every connection to it, so a plain name cannot reach the user's own tables.
type Schema struct {
	server *Server
	name   string
	conn   *pgx.Conn
	proxy  *proxy
}

// NewSchema makes a scratch schema and runs the definitions in it.
func (s *Server) NewSchema(ctx context.Context, definitions string) (_ *Schema, err error) {
	schema := &Schema{server: s, name: "litepace_" + strings.ToLower(rand.Text())}
	config := s.config.Copy()
	config.RuntimeParams["search_path"] = schema.name
	config.RuntimeParams["application_name"] = schema.name
	if schema.conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, err
	}
	if _, err = schema.conn.Exec(ctx, "CREATE SCHEMA "+schema.name); err == nil {
		_, err = schema.conn.Exec(ctx, definitions)
	}
	if err != nil {
		return nil, errors.Join(err, schema.Drop(ctx))
	}
	return schema, nil
}

// Endpoint says how a worker reaches the schema, with that much added to each
// round trip. It may be called once.
func (s *Schema) Endpoint(latency time.Duration) (endpoint target.Endpoint, err error) {
	endpoint = target.Endpoint{URL: s.server.url, Schema: s.name}
	if latency > 0 {
		if s.proxy, err = startProxy(s.conn.PgConn().Conn().RemoteAddr(), latency); err != nil {
			return endpoint, err
		}
		endpoint.Proxy = s.proxy.listener.Addr().String()
	}
	return endpoint, nil
}

// digestible lists the types whose values reach Go as SQLite's do.
var digestible = []uint32{
	pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float8OID, pgtype.TextOID, pgtype.VarcharOID, pgtype.ByteaOID,
}

// Check has the server confirm, without running it, that a statement takes and gives what SQLite's does.
func (s *Schema) Check(ctx context.Context, statement target.Statement) error {
	if statement.Kind != target.Transaction {
		return s.check(ctx, statement, nil)
	}
	passedOn := map[int][]int{} // columns, by the number of their step
	for _, step := range statement.Steps {
		for _, input := range step.Inputs {
			if input.FromResult {
				source := statement.Steps[input.Step].Number
				passedOn[source] = append(passedOn[source], input.Index)
			}
		}
	}
	for _, step := range slices.CompactFunc(slices.Clone(statement.Steps), func(a, b target.Step) bool { return a.Number == b.Number }) {
		if err := s.check(ctx, step.Statement, passedOn[step.Number]); err != nil {
			return fmt.Errorf("step %d: %w", step.Number, err)
		}
	}
	return nil
}

func (s *Schema) check(ctx context.Context, statement target.Statement, passedOn []int) error {
	found, err := s.conn.PgConn().Prepare(ctx, "", statement.SQL, nil)
	switch {
	case err != nil:
		return err
	case len(found.ParamOIDs) != statement.Params:
		return fmt.Errorf("it has %d parameters, but args has %d", len(found.ParamOIDs), statement.Params)
	case len(found.Fields) != statement.Columns:
		return fmt.Errorf("it returns %d columns, but SQLite's statement %d", len(found.Fields), statement.Columns)
	}
	for i, field := range found.Fields {
		checked := statement.Digest == rowtypes.AllColumns || statement.Digest == rowtypes.Column(i) || slices.Contains(passedOn, i)
		if checked && !slices.Contains(digestible, field.DataTypeOID) {
			return fmt.Errorf("the column %s cannot be checked or passed on; cast it to bigint, double precision, text or bytea", field.Name)
		}
	}
	return nil
}

// Count runs a query whose answer is one integer.
func (s *Schema) Count(ctx context.Context, sql string) (count int64, err error) {
	err = s.conn.QueryRow(ctx, sql).Scan(&count)
	return count, err
}

// CountRows counts the rows of a table, named in any letter case.
func (s *Schema) CountRows(ctx context.Context, name string) (int64, error) {
	tables, err := s.tables(ctx)
	if err != nil {
		return 0, err
	}
	for _, t := range tables {
		if strings.EqualFold(t.Name, name) {
			return s.Count(ctx, "SELECT count(*) FROM "+t.quoted())
		}
	}
	return 0, errors.New("the PostgreSQL schema has no such table")
}

// Drop removes the schema, even after ctx has ended.
func (s *Schema) Drop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if s.proxy != nil {
		s.proxy.stop()
	}
	s.conn.Close(ctx)
	// A session whose client was killed runs its statement to the end, and keeps
	// its locks. Only our sessions carry the schema's name.
	const endSessions = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = $1"
	err := s.server.withConn(ctx, func(conn *pgx.Conn) error {
		_, _ = conn.Exec(ctx, endSessions, s.name) // if this is not allowed, the drop waits for them
		_, err := conn.Exec(ctx, "DROP SCHEMA IF EXISTS "+s.name+" CASCADE")
		return err
	})
	if err != nil {
		return fmt.Errorf("remove the scratch schema %s: %w", s.name, err)
	}
	return nil
}
