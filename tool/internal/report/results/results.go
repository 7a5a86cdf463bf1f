// Package results defines results.json: plain values that hold every sample of
// a run, and nothing derived from them.
package results

import (
	"time"

	"github.com/litepace/litepace/tool/internal/bench/target"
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
	// Calls, if set, ends a round after that many calls, unless its time is up first.
	Calls int64 `json:"calls,omitempty"`
	// Clients counts the clients of all groups.
	Clients int `json:"clients,omitempty"`
	// Series is shared by the cases of a sweep over clients, and is empty otherwise.
	Series string `json:"series,omitempty"`
	// HTTP says that the clients were in another process, and called through a web server.
	HTTP bool `json:"http,omitempty"`
	// Baseline names the target that ratios refer to.
	Baseline string `json:"baseline"`
	// Baselines, if set, names the targets of which Baseline was the fastest.
	Baselines  []string    `json:"baselines,omitempty"`
	Operations []Operation `json:"operations"`
	Targets    []Target    `json:"targets"`
}

// Operation describes one operation of a case.
type Operation struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
	// Group numbers the group that runs it from 1, and Clients is that group's size.
	Group   int `json:"group,omitempty"`
	Clients int `json:"clients"`
	// Batch is how many times one call repeats the statement, if it is a batch.
	Batch int `json:"batch,omitempty"`
	// ReadOnly says that SQLite found the statement to write nothing.
	ReadOnly bool `json:"read_only,omitempty"`
	// EngineCost is the processor time of one call to a target that does nothing.
	// Every figure includes it.
	EngineCost time.Duration `json:"engine_cost_ns,omitempty"`
	// Scans holds the rows of each large table that it reads from end to end. The built-in experiments leave it out.
	Scans map[string]int64 `json:"scans,omitempty"`
}

// Status says whether a target's figures count.
type Status string

// The outcomes of a target in a case. Only Measured is ranked.
const (
	Measured Status = "measured"
	// Flagged has samples, but a setting did not take.
	Flagged Status = "flagged"
	// Ceiling has samples, of a target with no database.
	Ceiling Status = "ceiling"
	// Unsupported means that the driver cannot do what the case or the variant asks.
	Unsupported Status = "unsupported"
	// Skipped means that the driver's worker was not built.
	Skipped Status = "skipped"
	Failed  Status = "failed"
)

// HasSamples reports whether a target with this status ran every round.
func (s Status) HasSamples() bool { return s == Measured || s == Flagged || s == Ceiling }

// Target is what one target did in one case.
type Target struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Reason explains any status but Measured.
	Reason string `json:"reason,omitempty"`
	Driver Driver `json:"driver,omitzero"`
	// Family is the name without the variant, such as "mattn" in "mattn/P3".
	Family string `json:"family,omitempty"`
	// Variant is the rest of the name, such as "P3", "raw" or "pool=4".
	Variant string `json:"variant,omitempty"`
	// Pool is the number of connections for reads, or zero for the driver's default.
	Pool     int  `json:"pool,omitempty"`
	Prepared bool `json:"prepared,omitempty"`
	// Mode says how the file was opened, if not for reading and writing.
	Mode string `json:"mode,omitempty"`
	// Durability is the case's, unless the target sets PRAGMA synchronous itself.
	Durability target.Durability `json:"durability,omitempty"`
	// Connections counts those whose settings were read back.
	Connections int `json:"connections,omitempty"`
	// Settings are as read back. Where connections differ, the values are joined by " or ".
	Settings        map[string]string `json:"settings,omitempty"`
	PeakMemoryBytes int64             `json:"peak_memory_bytes"`
	PeakWALBytes    int64             `json:"peak_wal_bytes"`
	// Samples holds each operation's rounds, by its name, without the warm-up.
	Samples map[string][]Sample `json:"samples,omitempty"`
	// Profile holds the fraction of a CPU profile that each library, or part of the runtime, took.
	Profile map[string]float64 `json:"profile,omitempty"`
	Audits  []Audit            `json:"audits,omitempty"`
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
	P50 time.Duration `json:"p50_ns"`
	P99 time.Duration `json:"p99_ns"`
	Max time.Duration `json:"max_ns"`
	// MixP50 and MixP99 cover the calls of all the group's operations, if it has several.
	MixP50 time.Duration                `json:"mix_p50_ns,omitempty"`
	MixP99 time.Duration                `json:"mix_p99_ns,omitempty"`
	Errors map[target.ErrorKind]Failure `json:"errors,omitempty"`
	// Allocations is set if the case has one operation, and does not use HTTP.
	Allocations *Allocations `json:"allocations,omitempty"`
	// Metrics holds further figures by name, such as "WAL syncs".
	Metrics map[string]Metric `json:"metrics,omitempty"`
}

// Allocations is what one call took from Go's heap, on average. It leaves out
// what SQLite allocates for itself.
type Allocations struct {
	Bytes   float64 `json:"bytes"`
	Objects float64 `json:"objects"`
}

// Metric is a figure for one call, or for one row of a batch, on average.
type Metric struct {
	Value float64 `json:"value"`
	// Unit has no spaces, as in benchfmt: "syncs/op" or "sync-sec/op".
	Unit string `json:"unit"`
}

// The names of the metrics of PostgreSQL targets.
const (
	WALSyncs    = "WAL syncs"
	WALSyncTime = "WAL sync time"
	RoundTrips  = "round trips"
	ClientCPU   = "client CPU"
)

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
