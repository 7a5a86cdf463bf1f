package main

type conn = Conn

func ask(c *conn, query string) (answer string) {
	stmt := must(c.Cached(query))
	if stmt.Step() {
		answer = stmt.ColumnText(0)
	}
	check(stmt.Reset())
	return answer
}
