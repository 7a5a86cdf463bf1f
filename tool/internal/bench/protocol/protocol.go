// Package protocol defines what the runner and a worker say to each other.
//
// The worker first prints [Greeting] on its standard output. Then the runner
// sends gob-encoded requests to its standard input, and each gets one reply: an
// Open, any number of Rounds, and a Close. A worker exits when its input ends.
package protocol

import (
	"time"

	"github.com/litepace/litepace/tool/internal/bench/load"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

// Greeting carries the protocol's version. Raise it with any change to the
// types below or to those they hold: gob ignores fields that it does not know.
const Greeting = "litepace worker, protocol 4\n"

// WorkerPrefix and a driver's name make the name of its worker's executable.
const WorkerPrefix = "litepace-worker-"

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
	Job    load.Job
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
	Outcomes map[string]load.Outcome
}
