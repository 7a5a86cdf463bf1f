//go:build !litepace_c

package litepace_test

import (
	"context"
	"fmt"

	"github.com/litepace/litepace"
)

// Vectors are blobs of float32, for SQLite's extension vec1, which only the cgo-free engine has: https://sqlite.org/vec1
func Example_vectorSearch() {
	ctx := context.Background()
	db := openExample(ctx, `CREATE VIRTUAL TABLE places USING vec1;
		INSERT INTO places(cmd, vector) VALUES ('rebuild', '{index: "flat"}')`)
	defer db.Close()

	for i, vector := range [][]float32{{0, 0, 0, 1}, {1, 0, 0, 0}, {0.7, 0.7, 0, 0}} {
		_, err := db.Exec(ctx, "INSERT INTO places(rowid, vector) VALUES (?, vec1_from_json(?))", i+1, litepace.JSON[[]float32]{V: vector})
		check(err)
	}
	fmt.Println(litepace.Select[int](ctx, db, "SELECT rowid FROM places(vec1_from_json(?), '{K: 2}')", "[0.9, 0.1, 0, 0]"))
	// Output: [2 3] <nil>
}
