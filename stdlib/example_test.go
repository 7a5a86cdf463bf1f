package stdlib_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/stdlib"
)

func ExampleDB() {
	std, err := sql.Open("litepace", "file:example?mode=memory&cache=shared&_fk=1")
	if err != nil {
		log.Fatal(err)
	}
	defer std.Close()
	_, err = std.Exec("CREATE TABLE users(name TEXT); INSERT INTO users VALUES ('Ada')")
	fmt.Println(err)

	db, err := stdlib.DB(std)
	if err == nil {
		fmt.Println(litepace.Get[string](context.Background(), db, "SELECT name FROM users"))
	}
	// Output:
	// <nil>
	// Ada <nil>
}
