// This program stands for a user's. It is built in a module of its own.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/counter"
)

func main() {
	ctx := context.Background()
	db, err := litepace.Open(ctx, "app.db", litepace.Options{})
	check(err)
	defer db.Close()

	_, err = db.Exec(ctx, "CREATE TABLE users(name TEXT); INSERT INTO users VALUES ('ann'), ('bo')")
	check(err)
	names, err := litepace.Select[string](ctx, db, "SELECT name FROM users ORDER BY name")
	check(err)
	users, err := counter.New(ctx, db, "users")
	check(err)
	count, err := users.Count(ctx, db)
	check(err)
	fmt.Println(count, names)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
