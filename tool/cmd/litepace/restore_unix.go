//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/litepace/litepace/tool/internal/cli"
	"github.com/litepace/litepace/tool/internal/replica"
	"github.com/litepace/litepace/tool/internal/replica/history"
)

type restoreCommand struct {
	DB      string   `placeholder:"FILE" help:"Where the database goes."`
	Dir     string   `placeholder:"DIR" help:"In place of --db: where the databases of a directory go."`
	Name    string   `placeholder:"NAME" help:"Restore only the database of a directory that has, or had, this file name."`
	Replica string   `required:"" placeholder:"URL" help:"The replica, as given to litepace run."`
	At      cli.Time `placeholder:"TIME" help:"Restore the state at this time, such as 2026-01-31T14:05:00Z or '10m ago'. Default: the latest."`
	List    bool     `help:"Show the times that can be restored, and restore nothing."`
	Force   bool     `help:"If the database exists, set it aside."`
	Promote bool     `help:"Also make this the replica's current state, from which the next primary goes on."`
}

func (*restoreCommand) Help() string {
	return examples(
		example{"The times that can be restored", "restore --replica s3://backups/app --list"},
		example{"The latest state", "restore --db app.db --replica s3://backups/app"},
		example{"The state before a mistake", "restore --db before.db --replica s3://backups/app --at '10m ago'"},
		example{"One database of a directory", "restore --db acme.db --name acme.db --replica s3://backups/tenants"},
	)
}

func (r *restoreCommand) Run(ctx context.Context) error {
	log := serviceFlags{}.logger()
	if r.List {
		spans, err := replica.List(ctx, r.Replica, r.Name)
		if err != nil {
			return err
		}
		return history.Print(os.Stdout, spans)
	}
	if r.DB == "" && r.Dir == "" {
		return errors.New("say where the database goes with --db, or a directory's with --dir, or ask for --list")
	} else if err := checkPlace(r.DB != "", r.Dir); err != nil {
		return err
	}
	results, err := replica.Restore{
		Pair: replica.Pair{Path: r.DB + r.Dir, Directory: r.Dir != "", Replica: r.Replica},
		Name: r.Name, At: r.At.Time, Force: r.Force, Promote: r.Promote, Log: log,
	}.Run(ctx)
	for _, result := range results {
		if result.Aside != "" {
			fmt.Println("The old database is in", result.Aside)
		}
	}
	if err != nil {
		return err
	}
	printRestored("Restored and verified", results)
	if r.Promote && len(results) > 0 {
		fmt.Printf("The replica now goes on from there, as term %d.\n", results[0].NewTerm)
	}
	return nil
}

func printRestored(verb string, results []replica.Restored) {
	if len(results) == 0 {
		fmt.Println("The directory has no databases.")
	}
	for _, result := range results {
		fmt.Printf("%s %s as it was at %s (term %d, transaction %d).\n",
			verb, cmp.Or(result.Path, "the database"), result.Time.Format(history.TimeFormat), result.Term, result.TXID)
	}
}

type verifyCommand struct {
	Replica string `required:"" placeholder:"URL" help:"The replica, as given to litepace run."`
	Name    string `placeholder:"NAME" help:"Verify only the database of a directory that has this file name."`
}

func (*verifyCommand) Help() string {
	return examples(example{"Restore to the temporary directory, check every page and index, and delete the result", "verify --replica s3://backups/app"})
}

func (v *verifyCommand) Run(ctx context.Context) error {
	results, err := replica.Verify(ctx, v.Replica, v.Name, serviceFlags{}.logger())
	if err == nil || len(results) > 0 {
		printRestored("Verified", results)
	}
	return err
}
