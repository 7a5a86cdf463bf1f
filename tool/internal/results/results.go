// Package results defines results.json: plain values that hold every sample of
// a run, and nothing derived from them.
package results

import (
	"time"

	"github.com/litepace/litepace/tool/internal/target"
)

// Format is the version of the file format. Adding a field does not change it.
const Format = 1

// Run is one invocation of the benchmark.
type Run struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	Seed    uint64    `json:"seed"`
	Quick   bool      `json:"quick"`
	Machine Machine   `json:"machine"`
	Cases   []Case    `json:"cases"`
}

// Machine is where a run took place.
type Machine struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel"`
	CPU         string `json:"cpu"`
	Cores       int    `json:"cores"`
	MemoryBytes uint64 `json:"memory_bytes"`
	// FileSystem is the one that held the databases.
	FileSystem string `json:"file_system"`
}

// Case compares targets on the same data and load.
type Case struct {
	Experiment    string            `json:"experiment"`
	Name          string            `json:"name"`
	Description   string            `json:"description,omitempty"`
	Rows          int64             `json:"rows,omitempty"`
	DatabaseBytes int64             `json:"database_bytes"`
	Durability    target.Durability `json:"durability"`
	RoundDuration time.Duration     `json:"round_ns"`
	// Baseline names the target that ratios refer to.
	Baseline   string      `json:"baseline"`
	Operations []Operation `json:"operations"`
	Targets    []Target    `json:"targets"`
}

// Operation describes one operation of a case.
type Operation struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
	// Clients is the size of the group that runs it.
	Clients int `json:"clients"`
	// Batch is how many times one call repeats the statement, if it is a batch.
	Batch int `json:"batch,omitempty"`
}

// Status says whether a target's figures count.
type Status string

// The outcomes of a target in a case. Only Measured is ranked.
const (
	Measured Status = "measured"
	Skipped  Status = "skipped"
	Failed   Status = "failed"
)

// Target is what one target did in one case.
type Target struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Reason explains any status but Measured.
	Reason string `json:"reason,omitempty"`
	Driver Driver `json:"driver,omitzero"`
	// Settings are as read back from the connections.
	Settings        map[string]string `json:"settings,omitempty"`
	PeakMemoryBytes int64             `json:"peak_memory_bytes"`
	PeakWALBytes    int64             `json:"peak_wal_bytes"`
	// Samples holds each operation's rounds, by its name, without the warm-up.
	Samples map[string][]Sample `json:"samples,omitempty"`
	Audits  []Audit             `json:"audits,omitempty"`
}

// Driver identifies the code under test.
type Driver struct {
	Module        string `json:"module"`
	Version       string `json:"version"`
	GoVersion     string `json:"go_version"`
	SQLiteVersion string `json:"sqlite_version"`
}

// Sample is one operation in one round.
type Sample struct {
	// Calls counts the right answers that arrived within Elapsed.
	Calls   int64         `json:"calls"`
	Elapsed time.Duration `json:"elapsed_ns"`
	// P50 and P99 cover calls that succeeded. Max covers failures too. All three
	// include calls that were still waiting when the round ended.
	P50    time.Duration                `json:"p50_ns"`
	P99    time.Duration                `json:"p99_ns"`
	Max    time.Duration                `json:"max_ns"`
	Errors map[target.ErrorKind]Failure `json:"errors,omitempty"`
}

// Failure counts the errors of one kind, and quotes one.
type Failure struct {
	Count   int64  `json:"count"`
	Example string `json:"example"`
}

// Audit compares the inserts that a target acknowledged, warm-up included, with
// the rows that its file gained.
type Audit struct {
	Table        string `json:"table"`
	Acknowledged int64  `json:"acknowledged"`
	// InDoubt counts rows of calls that failed in a way that may have committed.
	InDoubt int64 `json:"in_doubt,omitempty"`
	Found   int64 `json:"found"`
}

// Holds reports whether the file has every acknowledged row and no other.
func (a Audit) Holds() bool {
	return a.Found >= a.Acknowledged && a.Found <= a.Acknowledged+a.InDoubt
}

// AddFailure adds f to the failures, which may be nil, and returns them.
func AddFailure(failures map[target.ErrorKind]Failure, kind target.ErrorKind, f Failure) map[target.ErrorKind]Failure {
	if failures == nil {
		failures = map[target.ErrorKind]Failure{}
	}
	if earlier, ok := failures[kind]; ok {
		f = Failure{Count: earlier.Count + f.Count, Example: earlier.Example}
	}
	failures[kind] = f
	return failures
}
