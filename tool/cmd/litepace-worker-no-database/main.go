// Command litepace-worker-no-database answers every call at once, to show what
// the engine, and HTTP, cost without a database.
package main

import (
	"context"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/worker"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func main() { worker.Main(nothing{}) }

// nothing is both the driver and its database.
type nothing struct{}

func (nothing) Module() string                  { return "" }
func (nothing) Classify(error) target.ErrorKind { return target.Other }
func (nothing) Close() error                    { return nil }

func (nothing) Open(context.Context, string, target.Config) (target.DB, error) { return nothing{}, nil }

func (nothing) Describe(context.Context) (target.Description, error) {
	return target.Description{}, nil
}

func (nothing) Bind(int, target.Statement) (target.Call, error) {
	return func(context.Context, []sqlvalue.Value) (target.Answer, error) { return target.Answer{}, nil }, nil
}
