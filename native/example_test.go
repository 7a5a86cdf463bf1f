//go:build cgo

package native_test

import (
	"context"
	"fmt"
	"log"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/native"
)

func ExampleEngine() {
	ctx := context.Background()
	db, err := litepace.Open(ctx, ":memory:", litepace.Options{Engine: native.Engine()})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	// Only this engine has FTS4.
	if _, err := db.Exec(ctx, "CREATE VIRTUAL TABLE notes USING fts4(body); INSERT INTO notes VALUES ('buy milk'), ('call Ada')"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(litepace.Select[string](ctx, db, "SELECT body FROM notes WHERE notes MATCH ?", "milk"))
	// Output: [buy milk] <nil>
}
