package litepace_test

import (
	"context"
	"fmt"

	"github.com/litepace/litepace"
)

func ExampleWatch() {
	ctx := context.Background()
	db := openExample(ctx, "CREATE TABLE messages(id INTEGER PRIMARY KEY, room TEXT, body TEXT)")
	defer db.Close()

	replies := []string{"hello", "bye"}
	for bodies, err := range litepace.Watch[string](ctx, db, "SELECT body FROM messages WHERE room = ? ORDER BY id", "lobby") {
		check(err)
		fmt.Println(bodies)
		if len(bodies) == len(replies) {
			break
		}
		// Any goroutine or process could be the one that writes.
		_, err = db.Exec(ctx, "INSERT INTO messages(room, body) VALUES ('lobby', ?)", replies[len(bodies)])
		check(err)
	}
	// Output:
	// []
	// [hello]
	// [hello bye]
}
