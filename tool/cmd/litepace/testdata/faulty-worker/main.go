// Command faulty-worker is a worker on a real driver, with the fault that the
// variable FAULT names planted in its third call.
package main

import (
	"context"
	"os"
	"sync/atomic"

	sqlite "github.com/ncruces/go-sqlite3/driver"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

var (
	fault = os.Getenv("FAULT")
	calls atomic.Int64
)

func main() {
	if fault == "old protocol" {
		os.Stdout.WriteString("litepace worker, protocol 0\n")
		return
	}
	worker.Main(driver{})
}

type driver struct{}

func (driver) Module() string                  { return "github.com/ncruces/go-sqlite3" }
func (driver) Classify(error) target.ErrorKind { return target.Other }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	if fault == "ignored setting" {
		config.Durability = target.Full
	}
	db, err := sqldb.Open(ctx, path, config, sqldb.Source{Driver: &sqlite.SQLite{}})
	return database{db}, err
}

type database struct{ target.DB }

func (db database) Bind(client int, statement target.Statement) (target.Call, error) {
	call, err := db.DB.Bind(client, statement)
	return func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
		if calls.Add(1) != 3 || fault == "ignored setting" {
			return call(ctx, args)
		}
		switch fault {
		case "wrong row":
			return call(ctx, []sqlvalue.Value{{Type: sqlvalue.Integer, Integer: args[0].Integer%1000 + 1}})
		case "no row":
			return call(ctx, []sqlvalue.Value{{Type: sqlvalue.Integer, Integer: -1}})
		case "wrong value":
			answer, err := call(ctx, args)
			answer.Sum++
			return answer, err
		case "lost write":
			return target.Answer{Rows: 1}, nil
		default:
			panic("planted " + fault)
		}
	}, err
}
