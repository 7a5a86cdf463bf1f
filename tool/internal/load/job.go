// Package load is the measuring loop: closed-loop clients that call a target,
// time each call and check each answer.
//
// The fastest calls take about a microsecond. So for each call a client reads
// the monotonic clock once, allocates nothing, and writes only its own memory.
package load

import (
	"github.com/litepace/litepace/tool/internal/generate"
	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/target"
)

// Job is the load of one case. Every target of the case gets the same.
type Job struct {
	Seed   uint64
	Groups []Group
	// Samples holds the values of every column that an argument draws from.
	Samples map[string]*generate.Sample
}

// Group is a number of clients that each choose among the same operations.
type Group struct {
	Clients    int
	Operations []Operation
}

// Operation is a statement with its arguments and its right answer.
type Operation struct {
	Name      string
	Weight    int
	Statement target.Statement
	Args      []generate.Spec
	// Repeats is how many sets of arguments one call takes: 1 unless it is a batch.
	Repeats int
	Check   Check
}

// Check says what an answer is compared with.
type Check struct {
	// Count asks for exactly Want.Rows rows.
	Count bool
	// Checksum asks for exactly Want.Sum.
	Checksum bool
	// Key asks that the digested column equal the first argument in every row.
	Key  bool
	Want target.Answer
}

// Outcome is what one operation did in one round.
type Outcome struct {
	Sample results.Sample
	// Acknowledged counts the rows of all calls that returned no error.
	Acknowledged int64
	// InDoubt counts the rows of failed calls that may have committed.
	InDoubt int64
}
