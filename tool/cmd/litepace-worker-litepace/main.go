// Command litepace-worker-litepace runs the Litepace library, on its cgo-free
// engine, for the litepace command.
package main

import (
	"github.com/litepace/litepace/tool/internal/bench/target/litepacedb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

func main() { worker.Main(litepacedb.Driver{}) }
