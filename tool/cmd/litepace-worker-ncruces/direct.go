package main

import (
	"context"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/target/direct"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

type conn struct{ *sqlite3.Conn }

func connect(uri string) (direct.Conn, error) {
	c, err := sqlite3.OpenContext(roomy, uri)
	return conn{c}, err
}

func (c conn) Watch(ctx context.Context) { c.SetInterrupt(ctx) }
func (c conn) InTransaction() bool       { return !c.GetAutocommit() }

func (c conn) Prepare(sql string) (direct.Stmt, error) {
	s, _, err := c.Conn.Prepare(sql)
	return stmt{s}, err
}

type stmt struct{ *sqlite3.Stmt }

func (s stmt) Type(column int) sqlvalue.Type { return direct.TypeOfCode(int(s.ColumnType(column))) }
func (s stmt) Blob(column int) []byte        { return s.ColumnBlob(column, nil) }
func (s stmt) Finalize() error               { return s.Close() }

func (s stmt) Step() (bool, error) {
	row := s.Stmt.Step()
	return row, s.Err()
}

func (s stmt) Bind(param int, arg *sqlvalue.Value) error { return userdb.Bind(s.Stmt, param, arg) }
