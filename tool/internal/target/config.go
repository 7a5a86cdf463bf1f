package target

import (
	"runtime"
	"slices"
)

// Baseline names the target that the others are given as ratios of.
const Baseline = "recipe"

// Config is one way to open a driver. It is plain data, sent to the worker.
type Config struct {
	Name string
	// Driver selects the worker, litepace-worker-<Driver>.
	Driver string
	// Durability is set by the case, and is the same for all of its targets.
	Durability Durability
	// Pragmas run on every new connection, in order.
	Pragmas []Pragma
	// Pool is the number of connections, all kept open. Zero leaves the driver's default.
	Pool int
	// WritePool, if not zero, gives writes that many connections of their own.
	WritePool int
	// Immediate starts transactions with BEGIN IMMEDIATE.
	Immediate bool
}

// Pragma is a setting, with its value spelled as SQLite reads it back.
type Pragma struct{ Name, Value string }

// Builtin returns the targets that any workload may name.
func Builtin() []Config {
	return []Config{
		{Name: "litepace", Driver: "litepace"},
		{
			Name: Baseline, Driver: "mattn",
			Pool: max(4, runtime.NumCPU()), WritePool: 1, Immediate: true,
			Pragmas: []Pragma{
				{"busy_timeout", "5000"},
				{"journal_mode", "wal"},
				{"foreign_keys", "1"},
				{"temp_store", "2"},        // memory
				{"cache_size", "-1048576"}, // 1 GiB: a negative size counts KiB
			},
		},
		// SQLite's own defaults, so without the busy timeout that mattn adds.
		{Name: "untuned", Driver: "mattn", Pragmas: []Pragma{{"busy_timeout", "0"}}},
	}
}

// Durability says whether a commit waits for the disk.
type Durability string

// The durabilities, named after PRAGMA synchronous.
const (
	Normal Durability = "normal"
	Full   Durability = "full"
)

// Pragma returns the setting that gives d.
func (d Durability) Pragma() Pragma {
	if d == Full {
		return Pragma{"synchronous", "2"}
	}
	return Pragma{"synchronous", "1"}
}

// Settings returns every PRAGMA that must hold for a measurement to count.
func (c Config) Settings() []Pragma {
	return append(slices.Clone(c.Pragmas), c.Durability.Pragma())
}
