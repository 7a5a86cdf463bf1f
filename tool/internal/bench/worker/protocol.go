package worker

import (
	"time"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Greeting carries the protocol's version. Raise it with any change to the
// types below or to those they hold: gob ignores fields that it does not know.
const Greeting = "litepace worker, protocol 5\n"

// Prefix and a driver's name make the name of its worker's executable.
const Prefix = "litepace-worker-"

// Request has exactly one field set.
type Request struct {
	Open  *Open
	Round *Round
	Close bool
}

// Open asks the worker to open a database and get its clients ready.
type Open struct {
	Path   string
	Target target.Config
	Job    loadgen.Job
	// HTTP asks for a web server in place of clients. Its rounds only start the profile.
	HTTP bool
}

// Round asks for one round of load.
type Round struct {
	Number   int
	Duration time.Duration
	// Profile, if set, starts a CPU profile in that file, which runs until Close.
	Profile string
}

// Reply answers a request.
type Reply struct {
	// Error says why the request failed, or is empty.
	Error string
	// Unsupported says that Error is something that the driver cannot do.
	Unsupported bool

	// Driver, Description and, for a web server, URL answer Open.
	Driver      results.Driver
	Description target.Description
	URL         string

	// Outcomes answers Round, by the name of the operation.
	Outcomes map[string]loadgen.Outcome
}
