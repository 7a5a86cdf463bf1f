//go:build cgo

// Command litepace-worker-c runs a plain C program on SQLite for the litepace
// command. Go opens the connections and lists the calls, and C makes and times them.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	_ "github.com/mattn/go-sqlite3" // for its compiled SQLite alone

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "github.com/mattn/go-sqlite3" }

func (driver) Open(_ context.Context, path string, config target.Config) (target.DB, error) {
	if !config.Prepared || !config.NoMutex || config.Dedicated || config.Autocommit || config.SharedCache ||
		config.WritePool != 1 || config.Mode == target.Memory {
		return nil, target.Cannot("the C program takes no tuning but pragmas, pool, immediate and the modes for reading")
	}
	if err := configureSQLite(); err != nil {
		return nil, fmt.Errorf("configure SQLite: %w", err)
	}
	return &program{config: config, uri: config.URI(path, nil), maxThreads: cmp.Or(config.Pool, runtime.NumCPU())}, nil
}

func (driver) Classify(err error) target.ErrorKind {
	if code, ok := errors.AsType[resultCode](err); ok {
		return target.KindOfCode(int(code))
	}
	return target.Other
}
