package model

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-sqlite3"
)

// plain is a connection of C SQLite.
type plain struct {
	conn     *sqlite3.SQLiteConn
	inserted []string // the tables that the last statement inserted into
}

// withPlain gives use a fresh connection.
func withPlain[T any](dsn string, use func(*plain) (T, error)) (result T, err error) {
	conn, err := new(sqlite3.SQLiteDriver).Open(dsn)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	p := &plain{conn: conn.(*sqlite3.SQLiteConn)}
	p.conn.RegisterUpdateHook(func(action int, _, table string, _ int64) {
		if action == sqlite3.SQLITE_INSERT {
			p.inserted = append(p.inserted, table)
		}
	})
	return use(p)
}

func (p *plain) exec(query string) error {
	_, err := p.conn.Exec(query, nil)
	return err
}

func (p *plain) compile(query string) error {
	s, err := p.conn.Prepare(query)
	if err != nil {
		return err
	}
	return s.Close()
}

func (p *plain) values(query string, args ...any) (all [][]any, err error) {
	bound := make([]driver.Value, len(args))
	for i, arg := range args {
		bound[i] = arg
	}
	rows, err := p.conn.Query(query, bound)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for {
		cells := make([]driver.Value, len(rows.Columns()))
		if err := rows.Next(cells); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		row := make([]any, len(cells))
		for i, cell := range cells {
			row[i] = cell
		}
		all = append(all, row)
	}
}

func (p *plain) rows(query string, args ...any) ([]string, error) {
	all, err := p.values(query, args...)
	return formatRows(all), err
}

func formatRows(all [][]any) (rows []string) {
	for _, row := range all {
		rows = append(rows, formatRow(row))
	}
	return rows
}

// run runs s and adds its result to a. SQLite's counters keep the figures of an
// earlier statement, where the library promises zero.
func (p *plain) run(s statement, a *answer) (err error) {
	p.inserted = nil
	if a.Rows, err = p.rows(s.SQL, s.Args...); err != nil || s.Effect != inserts && s.Effect != modifies {
		return err
	}
	counters, err := p.values("SELECT changes(), last_insert_rowid()")
	if err != nil {
		return err
	}
	a.Affected += counters[0][0].(int64)
	for _, table := range p.inserted {
		if s.Effect == inserts && (table == s.Table || table == s.Table+"_content") { // FTS5 keeps its rows there
			a.LastID = counters[0][1].(int64)
		}
	}
	return nil
}

// The order of indexes and triggers decides which acts first, so it counts as contents.
// SQLite's statistics and the inner tables of FTS5 do not.
const listSchema = `
	SELECT type, name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' AND name NOT GLOB 'docs_*'
	ORDER BY type, iif(type = 'table', name, rowid)`

// contents lists the schema and all rows.
func (p *plain) contents() ([]string, error) {
	schema, err := p.values(listSchema)
	if err != nil {
		return nil, err
	}
	lines := formatRows(schema)
	queries := []string{"SELECT 'user_version', * FROM pragma_user_version"}
	// The counters of AUTOINCREMENT. Their table is not listed, as a backup leaves out an unused one.
	if counters := "SELECT 'sqlite_sequence', * FROM sqlite_sequence ORDER BY 2"; p.compile(counters) == nil {
		queries = append(queries, counters)
	}
	for _, object := range schema {
		switch name := object[1]; {
		case name == "docs":
			queries = append(queries, "SELECT 'docs', rowid, * FROM docs ORDER BY 2")
		case object[0] == "table":
			queries = append(queries, fmt.Sprintf("SELECT '%s', * FROM %[1]s ORDER BY 2", name))
		}
	}
	for _, query := range queries {
		rows, err := p.rows(query)
		if err != nil {
			return nil, err
		}
		lines = append(lines, rows...)
	}
	return lines, nil
}

func checkFTS5() error {
	_, err := withPlain(":memory:", func(p *plain) (any, error) { return nil, p.exec(createDocs) })
	if err != nil && strings.Contains(err.Error(), "no such module") {
		return fmt.Errorf("%w; run this test with -tags sqlite_fts5", err)
	}
	return err
}
