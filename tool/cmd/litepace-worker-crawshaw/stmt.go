//go:build cgo

package main

import (
	"errors"
	"slices"
	"strings"

	"crawshaw.io/sqlite"
	"crawshaw.io/sqlite/sqlitex"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/direct"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// query is SQL as this driver's users write it. The driver binds bytes as TEXT,
// which equals no BLOB, so a parameter that gets them needs a CAST.
type query struct {
	sql  string
	cast []bool // by parameter
}

func (q query) withCasts() string {
	text := q.sql
	for i, param := range slices.Backward(sqltext.Parameters(text)) {
		if q.cast[i] {
			text = text[:param.Start] + "CAST(? AS BLOB)" + text[param.End():]
		}
	}
	return text
}

// stmt learns from its arguments which parameters to cast, and its connection remembers that.
type stmt struct {
	*sqlite.Stmt
	query
	conn *conn
	args []*sqlvalue.Value
}

// Prepare implements [direct.Conn].
func (c *conn) Prepare(sql string) (direct.Stmt, error) {
	s := &stmt{conn: c, query: query{sql: sql}}
	if learned, ok := c.learned[sql]; ok {
		sql, s.cast = learned.sql, slices.Clone(learned.cast)
	}
	var err error
	s.Stmt, _, err = c.PrepareTransient(sql)
	if failure, ok := errors.AsType[sqlite.Error](err); ok && strings.Contains(failure.Msg, "malformed database schema") {
		return nil, target.Cannot("its SQLite, 3.32, is too old for the schema: %s", failure.Msg)
	}
	if err != nil {
		return nil, err
	}
	if s.args = make([]*sqlvalue.Value, s.BindParamCount()); s.cast == nil {
		s.cast = make([]bool, len(s.args))
	}
	return s, nil
}

func (s *stmt) Bind(param int, arg *sqlvalue.Value) error {
	s.args[param-1] = arg
	if isBlob := arg.Type == sqlvalue.Blob; isBlob != s.cast[param-1] && arg.Type != sqlvalue.Null {
		s.cast[param-1] = isBlob
		return s.recompile(param)
	}
	if arg.Type == sqlvalue.Blob && len(arg.Blob) == 0 {
		s.BindZeroBlob(param, 0) // BindBytes would bind NULL
	} else {
		direct.BindWith(s.Stmt, param, arg)
	}
	return nil
}

// recompile applies a changed cast, and binds the parameters so far again.
func (s *stmt) recompile(bound int) error {
	pragma, err := s.conn.Conn.Prepare("PRAGMA encoding")
	if err != nil {
		return err
	}
	if encoding, err := sqlitex.ResultText(pragma); err != nil || encoding != "UTF-8" {
		return errors.Join(err, target.Cannot("it binds bytes as TEXT, which a database in %s converts", encoding))
	}
	s.conn.learned[s.sql] = query{s.withCasts(), slices.Clone(s.cast)}
	fresh, err := s.conn.Prepare(s.sql)
	if err != nil {
		return err
	}
	err = s.Finalize()
	s.Stmt = fresh.(*stmt).Stmt
	for i, arg := range s.args[:bound] {
		err = errors.Join(err, s.Bind(i+1, arg))
	}
	return err
}

func (s *stmt) Type(column int) sqlvalue.Type { return direct.TypeOfCode(int(s.ColumnType(column))) }

func (s *stmt) Blob(column int) []byte {
	blob := make([]byte, s.ColumnLen(column))
	return blob[:s.ColumnBytes(column, blob)]
}
