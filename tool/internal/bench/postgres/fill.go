package postgres

import (
	"bufio"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Source holds the rows that a schema is filled with.
type Source interface {
	// Columns names a table's columns, or none if there is no such table.
	Columns(ctx context.Context, table string) ([]string, error)
	// EachRow visits a table's values of those columns: nil, int64, float64, string or []byte.
	EachRow(ctx context.Context, table string, columns []string, visit func([]any) error) error
}

type table struct {
	Name string
	// Columns and Types leave out generated columns.
	Columns, Types []string
	// Parents are the other tables that it has foreign keys to.
	Parents []string
}

func (t table) quoted() string { return pgx.Identifier{t.Name}.Sanitize() }

func (s *Schema) tables(ctx context.Context) ([]table, error) {
	rows, _ := s.conn.Query(ctx, `
		SELECT t.relname::text,
		       array_agg(a.attname::text ORDER BY a.attnum),
		       array_agg(a.atttypid::regtype::text ORDER BY a.attnum),
		       ARRAY(SELECT p.relname::text FROM pg_constraint k JOIN pg_class p ON p.oid = k.confrelid
		             WHERE k.conrelid = t.oid AND p.oid <> t.oid)
		FROM pg_class t JOIN pg_attribute a ON a.attrelid = t.oid
		WHERE t.relnamespace = $1::text::regnamespace AND t.relkind IN ('r', 'p') AND NOT t.relispartition
		  AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
		GROUP BY t.oid, t.relname ORDER BY t.oid`, s.name)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[table])
}

// Fill replaces the rows of each table with those of the source's table of the
// same name, in any letter case. Other tables and columns are left to the schema.
func (s *Schema) Fill(ctx context.Context, source Source) error {
	tables, err := s.tables(ctx)
	if err != nil {
		return err
	}
	var shared []table
	var names []string
	for _, t := range parentsFirst(tables) {
		columns, err := source.Columns(ctx, t.Name)
		if err != nil {
			return err
		}
		if t = t.narrowedTo(columns); len(t.Columns) > 0 {
			shared, names = append(shared, t), append(names, t.quoted())
		}
	}
	if len(shared) == 0 {
		return nil
	}
	list := strings.Join(names, ", ")
	err = pgx.BeginFunc(ctx, s.conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET CONSTRAINTS ALL DEFERRED; TRUNCATE "+list+" CASCADE"); err != nil {
			return err
		}
		for _, t := range shared {
			if err := s.copyTable(ctx, t, source); err != nil {
				return fmt.Errorf("copy the rows of %s: %w", t.Name, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Otherwise the first reader of each page would pay for marking its rows visible.
	_, err = s.conn.Exec(ctx, "VACUUM ANALYZE "+list)
	return err
}

// parentsFirst leaves a cycle in any order, for its deferrable keys to allow.
func parentsFirst(tables []table) (ordered []table) {
	waiting := map[string]table{}
	for _, t := range tables {
		waiting[t.Name] = t
	}
	var visit func(name string)
	visit = func(name string) {
		if t, ok := waiting[name]; ok {
			delete(waiting, name)
			for _, parent := range t.Parents {
				visit(parent)
			}
			ordered = append(ordered, t)
		}
	}
	for _, t := range tables {
		visit(t.Name)
	}
	return ordered
}

func (t table) narrowedTo(columns []string) table {
	narrowed := table{Name: t.Name}
	for i, name := range t.Columns {
		if slices.ContainsFunc(columns, func(other string) bool { return strings.EqualFold(other, name) }) {
			narrowed.Columns, narrowed.Types = append(narrowed.Columns, name), append(narrowed.Types, t.Types[i])
		}
	}
	return narrowed
}

// copyTable sends text, which the server converts to each column's own type.
func (s *Schema) copyTable(ctx context.Context, t table, source Source) error {
	columns := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		columns[i] = pgx.Identifier{name}.Sanitize()
	}
	reader, writer := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		writer.CloseWithError(t.writeRows(ctx, writer, source))
	}()
	_, err := s.conn.PgConn().CopyFrom(ctx, reader, fmt.Sprintf("COPY %s (%s) FROM STDIN", t.quoted(), strings.Join(columns, ", ")))
	reader.Close()
	<-written
	if err != nil {
		return err
	}
	return s.advanceSequences(ctx, t)
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// writeRows writes COPY's text format: https://www.postgresql.org/docs/current/sql-copy.html.
func (t table) writeRows(ctx context.Context, to io.Writer, source Source) error {
	out := bufio.NewWriterSize(to, chunkBytes)
	fields := make([]string, len(t.Columns))
	err := source.EachRow(ctx, t.Name, t.Columns, func(row []any) error {
		for i, v := range row {
			fields[i] = copyField(v, t.Types[i])
		}
		_, err := out.WriteString(strings.Join(fields, "\t") + "\n")
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

func copyField(v any, columnType string) string {
	switch v := v.(type) {
	case nil:
		return `\N`
	case []byte:
		if columnType == "uuid" {
			return hex.EncodeToString(v)
		}
		if columnType == "bytea" {
			return `\\x` + hex.EncodeToString(v)
		}
		return copyEscapes.Replace(string(v))
	case string:
		if columnType == "bytea" {
			return copyField([]byte(v), columnType)
		}
		return copyEscapes.Replace(v)
	default:
		return fmt.Sprint(v)
	}
}

// advanceSequences lets an insert that leaves out its key get a new one.
func (s *Schema) advanceSequences(ctx context.Context, t table) error {
	for i, column := range t.Columns {
		if !slices.Contains([]string{"smallint", "integer", "bigint"}, t.Types[i]) {
			continue
		}
		_, err := s.conn.Exec(ctx, fmt.Sprintf(`
			SELECT setval(sequence, (SELECT greatest(max(%s), 0) + 1 FROM %s), false)
			FROM pg_get_serial_sequence($1, $2) sequence WHERE sequence IS NOT NULL`,
			pgx.Identifier{column}.Sanitize(), t.quoted()), t.quoted(), column)
		if err != nil {
			return err
		}
	}
	return nil
}
