// Customers is the drills' application for package tenants and for live queries.
//
//	customers fill DIR NAME...   stores each name in its tenant, and deletes the first two
//	customers list DIR           prints what the tenants hold
//	customers watch FILE QUERY   prints each yield
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tenants"
)

var ctx = context.Background()

func main() {
	if os.Args[1] == "watch" {
		db, err := litepace.Open(ctx, os.Args[2], litepace.Options{Mode: litepace.ReadOnly})
		check(err)
		for rows, err := range litepace.Watch[string](ctx, db, os.Args[3]) {
			check(err)
			fmt.Println("yielded", rows)
		}
	}
	set, err := tenants.Open(os.Args[2], tenants.Options{MaxFiles: 40, Setup: func(ctx context.Context, db *litepace.DB) error {
		_, err := db.Exec(ctx, "CREATE TABLE IF NOT EXISTS notes(body)")
		return err
	}})
	check(err)
	if os.Args[1] == "fill" {
		fill(set, os.Args[3:])
		fmt.Println("filled")
		time.Sleep(time.Hour)
	}
	names, err := set.Names()
	check(err)
	var notes []string
	for _, name := range names {
		check(set.Use(ctx, name, func(ctx context.Context, db *litepace.DB) error {
			bodies, err := litepace.Select[string](ctx, db, "SELECT body FROM notes")
			notes = append(notes, fmt.Sprint(name, bodies))
			return err
		}))
	}
	fmt.Println("holds", notes)
	check(set.Close())
}

// fill makes the second tenant again after deleting it.
func fill(set *tenants.Set, names []string) {
	create := func(name, body string) error {
		return errors.Join(set.Create(ctx, name), set.Use(ctx, name, func(ctx context.Context, db *litepace.DB) error {
			_, err := db.Exec(ctx, "INSERT INTO notes VALUES (?)", body)
			return errors.Join(err, db.Sync(ctx))
		}))
	}
	var all errgroup.Group
	all.SetLimit(4)
	for _, name := range names {
		all.Go(func() error { return create(name, name) })
	}
	check(errors.Join(all.Wait(), set.Delete(ctx, names[0]), set.Delete(ctx, names[1]), create(names[1], "again")))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
