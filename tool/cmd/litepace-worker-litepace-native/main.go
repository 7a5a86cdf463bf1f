//go:build cgo

// Command litepace-worker-litepace-native runs the Litepace library, on its C
// engine, for the litepace command.
package main

import (
	"github.com/litepace/litepace"
	"github.com/litepace/litepace/native"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/litepacedb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

type driver struct{ litepacedb.Driver }

func (driver) Module() string { return target.NativeModule }

func main() {
	worker.Main(driver{litepacedb.Driver{Options: litepace.Options{Engine: native.Engine()}}})
}
