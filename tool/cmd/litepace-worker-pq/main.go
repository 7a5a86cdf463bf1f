// Command litepace-worker-pq runs lib/pq, through database/sql, for the litepace command.
package main

import (
	"github.com/litepace/litepace/tool/internal/bench/target/pgdb/pqdb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

func main() { worker.Main(pqdb.Driver{}) }
