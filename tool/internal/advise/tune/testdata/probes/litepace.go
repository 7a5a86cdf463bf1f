package main

import (
	"context"
	"fmt"
	"os"

	"github.com/litepace/litepace"
)

func main() {
	db := must(Open(ctx, os.Args[1]))
	must(db.Exec(ctx, fill))
	reportAs := func(role string) func(context.Context, *litepace.Tx) error {
		return func(ctx context.Context, tx *litepace.Tx) error {
			report(role, func(query string) string { return fmt.Sprint(must(litepace.Get[[]any](ctx, tx, query))...) })
			return nil
		}
	}
	check(db.Write(ctx, reportAs("write")))
	check(db.Read(ctx, reportAs("read")))
	check(db.Close())
}
