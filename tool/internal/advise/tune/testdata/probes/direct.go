package main

import "os"

func main() {
	db := must(Open(ctx, os.Args[1]))
	check(db.Write.Use(ctx, func(c *conn) error { ask(c, fill); return nil }))
	reportIdle("write", db.Write)
	reportIdle("read", db.Read)
	check(db.Close())
}

// reportIdle holds all of the pool's connections at once.
func reportIdle(role string, pool Pool) {
	if len(pool) > 0 {
		check(pool.Use(ctx, func(c *conn) error {
			report(role, func(query string) string { return ask(c, query) })
			reportIdle(role, pool)
			return nil
		}))
	}
}
