// Command litepace measures Go's SQLite drivers, and keeps a database healthy and replicated.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// commands has a field for each command, whose type is in a file of its name.
type commands struct {
	Bench   benchCommand   `cmd:"" help:"Measure drivers on built-in experiments or on your own workload."`
	Report  reportCommand  `cmd:"" help:"Show the results of a run as text, HTML, Markdown, CSV, benchfmt or SVG."`
	Compare compareCommand `cmd:"" help:"Show the significant changes between two runs."`
	Init    initCommand    `cmd:"" help:"Draft a workload from a database's schema and indexes."`
	Tune    tuneCommand    `cmd:"" help:"Find the indexes, driver and settings that make a workload fastest."`
	Doctor  doctorCommand  `cmd:"" help:"Find what is wrong with a database, and the SQL that mends it."`

	Replication replicationCommands `embed:""`

	Completion completionCommand `cmd:"" help:"Print the line that gives a shell completion."`
	Version    kong.VersionFlag  `help:"Print the version."`
}

const (
	exitFailed      = 1
	exitInterrupted = 130
)

// statusError is an error that ends the command with a status of its own.
type statusError struct {
	error
	status int
}

// quietExit ends the command with a status for which there is nothing more to say.
type quietExit int

func (q quietExit) Error() string { return fmt.Sprint("exit status ", int(q)) }

func main() { os.Exit(run()) }

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("litepace"),
		kong.Description("Measure Go's SQLite drivers, and keep a database healthy and replicated."),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Vars{"version": versionLine()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	parser := newParser(ctx)
	answerShell(parser)
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)
	err = command.Run()
	if exit, ok := errors.AsType[quietExit](err); ok {
		return int(exit)
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "litepace: interrupted")
		return exitInterrupted
	default:
		fmt.Fprintln(os.Stderr, "litepace:", err)
		if failure, ok := errors.AsType[statusError](err); ok {
			return failure.status
		}
		return exitFailed
	}
}
