package tenants_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tenants"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "tenants")
	check(err)
	defer os.RemoveAll(dir)

	set, err := tenants.Open(dir, tenants.Options{Setup: func(ctx context.Context, db *litepace.DB) error {
		_, err := db.Exec(ctx, "CREATE TABLE IF NOT EXISTS notes(body TEXT)")
		return err
	}})
	check(err)
	defer set.Close()

	addNote := func(ctx context.Context, db *litepace.DB) error {
		_, err := db.Exec(ctx, "INSERT INTO notes VALUES ('hello')")
		return err
	}
	check(set.Create(ctx, "acme"))
	check(set.Use(ctx, "acme", addNote))
	fmt.Println(errors.Is(set.Use(ctx, "nobody", addNote), fs.ErrNotExist))
	fmt.Println(set.Names())
	// Output:
	// true
	// [acme] <nil>
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
