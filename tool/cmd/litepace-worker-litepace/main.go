// Command litepace-worker-litepace runs the Litepace library for the litepace
// command, through its public API and with no tuning.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/tool/internal/target"
	"github.com/litepace/litepace/tool/internal/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "github.com/litepace/litepace" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	var options litepace.Options
	if config.Durability == target.Full {
		options.Durability = litepace.Full
	}
	db, err := litepace.Open(ctx, path, options)
	return database{db}, err
}

func (driver) Classify(err error) target.ErrorKind {
	switch {
	case errors.Is(err, litepace.ErrCommitUnknown):
		return target.CommitUnknown
	case errors.Is(err, litepace.ErrBusy):
		return target.Busy
	case errors.Is(err, litepace.ErrAborted):
		return target.Aborted
	}
	if failure, ok := errors.AsType[*litepace.Error](err); ok {
		return target.KindOfCode(failure.Code)
	}
	return target.Other
}

type database struct{ *litepace.DB }

// Describe asks the writer, which durability depends on. The library itself
// reads the settings of every connection back as it opens them.
func (db database) Describe(ctx context.Context) (target.Description, error) {
	description := target.Description{Settings: map[string]string{}}
	err := db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) (err error) {
		for _, name := range target.ReportedSettings {
			row, err := litepace.Get[[]any](ctx, tx, "PRAGMA "+name)
			if err != nil {
				return fmt.Errorf("read PRAGMA %s back: %w", name, err)
			}
			description.Settings[name] = fmt.Sprint(row...)
		}
		description.SQLiteVersion, err = litepace.Get[string](ctx, tx, "SELECT sqlite_version()")
		return err
	})
	return description, err
}
