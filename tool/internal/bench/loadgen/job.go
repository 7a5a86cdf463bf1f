// Package loadgen is the measuring loop: clients that call a target,
// time each call and check each answer.
//
// The fastest calls take about a microsecond. So for each call a client reads
// the monotonic clock once, allocates nothing, and writes only its own memory.
package loadgen

import (
	"iter"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Job is the load of one case. Every target of the case gets the same.
type Job struct {
	Seed   uint64
	Groups []Group
	// Samples holds the values of every column that an argument draws from.
	Samples map[string]*generate.Sample
	// Calls, if set, is shared out among the clients, and each stops when it has made its share.
	Calls int64
	// CutOff cancels the calls that are unfinished when a round ends, and reports no latencies.
	CutOff bool
}

// Operations yields the operations of all groups.
func (j Job) Operations() iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		for _, group := range j.Groups {
			for _, op := range group.Operations {
				if !yield(op) {
					return
				}
			}
		}
	}
}

// Writes reports whether any operation writes.
func (j Job) Writes() bool {
	return slices.ContainsFunc(slices.Collect(j.Operations()), func(op Operation) bool { return op.Statement.Writes })
}

// Unchecked returns j with any answer counting as right, for a target that has no data.
func (j Job) Unchecked() Job {
	j.Groups = slices.Clone(j.Groups)
	for i := range j.Groups {
		j.Groups[i].Operations = slices.Clone(j.Groups[i].Operations)
		for k := range j.Groups[i].Operations {
			j.Groups[i].Operations[k].Check = Check{}
		}
	}
	return j
}

// Group is a number of clients that each choose among the same operations.
type Group struct {
	Clients int
	// Rate, if set, is how many calls fall due each second, for whichever client is free.
	Rate       float64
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
