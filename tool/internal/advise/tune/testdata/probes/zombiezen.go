package main

import "zombiezen.com/go/sqlite"

type conn = sqlite.Conn

func ask(c *conn, query string) string {
	stmt := must(c.Prepare(query))
	defer stmt.Reset()
	must(stmt.Step())
	return stmt.ColumnText(0)
}
