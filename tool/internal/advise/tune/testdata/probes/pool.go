package main

import "database/sql"

// reportPool holds all of the pool's connections at once.
func reportPool(role string, pool *sql.DB) {
	if role == "write" {
		must(pool.Exec(fill))
	}
	size := pool.Stats().MaxOpenConnections
	defer func() {
		if pool.Stats().Idle != size {
			panic("the pool does not keep its connections")
		}
	}()
	for range size {
		conn := must(pool.Conn(ctx))
		defer conn.Close()
		report(role, func(query string) (answer string) {
			check(conn.QueryRowContext(ctx, query).Scan(&answer))
			return answer
		})
	}
}

// wantImmediate shows that a transaction has the write lock before it has written.
func wantImmediate(write, read *sql.DB) {
	tx := must(write.Begin())
	defer tx.Rollback()
	if _, err := read.Exec("PRAGMA busy_timeout = 0; INSERT INTO t VALUES (2)"); err == nil {
		panic("BEGIN is not IMMEDIATE")
	}
}
