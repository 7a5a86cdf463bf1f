package target

import "runtime"

// Names that the engine gives a meaning to.
const (
	// Baseline is the target that the others are given as ratios of, unless a workload names another.
	Baseline = "recipe"
	// Litepace is the library's driver, and its target with default options.
	Litepace = "litepace"
	// LitepaceNative is the same on the library's C engine.
	LitepaceNative = "litepace-native"
	// Mattn is the recipe's driver, and its target with prepared statements.
	Mattn = "mattn"
	// MattnCached is that driver's target with its own cache of statements.
	MattnCached = "mattn-cached"
	// C is the C program's driver, and its target.
	C = "c"
	// NoDatabase is the driver that does nothing, and its target.
	NoDatabase = "no-database"
)

// NativeModule is what the C engine's worker reports as its module, which tells its results from the other engine's.
const NativeModule = "github.com/litepace/litepace/native"

// StatementCacheSize is ample for an application's statements, so that none is compiled twice.
const StatementCacheSize = 256

// Preset is a target that any workload may name.
type Preset struct {
	Config
	Summary string
	// Default says that it runs when a workload names no targets.
	Default bool
}

// DefaultPool is the recipe's number of connections for reads.
func DefaultPool() int { return max(4, runtime.NumCPU()) }

// Presets returns the built-in targets.
func Presets() []Preset {
	recipe := Config{
		Name: Baseline, Driver: Mattn,
		Pool: DefaultPool(), WritePool: 1, Immediate: true,
		Pragmas: []Pragma{
			{"busy_timeout", "5000"},
			{"journal_mode", "wal"},
			{"foreign_keys", "1"},
			{"temp_store", "2"},        // memory
			{"cache_size", "-1048576"}, // 1 GiB: a negative size counts KiB
		},
	}
	tuned := func(name, driver string, api API) Config {
		c := recipe
		c.Name, c.Driver, c.API, c.Prepared = name, driver, api, true
		c.NoMutex = driver == Mattn // of the others, only glebarez has one, and no way to drop it
		return c
	}
	cached := tuned(MattnCached, Mattn, "")
	cached.Prepared, cached.StatementCache = false, StatementCacheSize
	limit := tuned(C, C, "")
	limit.Pool, limit.NoMutex = runtime.NumCPU(), true
	// SQLite's own defaults, so without the busy timeout that mattn adds.
	untuned := Config{Name: "untuned", Driver: Mattn, Pragmas: []Pragma{{"busy_timeout", "0"}}}
	// One program on three drivers. Its pool stays open, which spares mattn a new connection for most calls.
	plain := func(name, driver string, api API) Config {
		return Config{Name: name, Driver: driver, API: api, Pool: 64, Immediate: true, Pragmas: []Pragma{{"busy_timeout", "5000"}, {"journal_mode", "wal"}}}
	}

	return append([]Preset{
		{Config{Name: Litepace, Driver: Litepace, Prepared: true}, "this library, with its default options", true},
		{Config{Name: LitepaceNative, Driver: LitepaceNative, Prepared: true}, "this library on its C engine (cgo)", true},
		{recipe, "mattn, unprepared, with WAL and separate pools for reads and writes", true},
		{untuned, "mattn with the defaults of SQLite and database/sql", true},
		{tuned(Mattn, Mattn, ""), "mattn/go-sqlite3 (cgo)", true},
		{cached, "mattn with _stmt_cache_size in place of prepared statements (cgo)", true},
		{tuned("modernc", "modernc", ""), "modernc.org/sqlite", true},
		{tuned("ncruces", "ncruces", ""), "ncruces/go-sqlite3 through database/sql", true},
		{tuned("ncruces-direct", "ncruces", Direct), "ncruces/go-sqlite3 through its own statements", true},
		{tuned("crawshaw", "crawshaw", ""), "crawshaw.io/sqlite (cgo)", true},
		{tuned("zombiezen", "zombiezen", ""), "zombiezen.com/go/sqlite", true},
		{tuned("glebarez", "glebarez", ""), "glebarez/go-sqlite", true},
		{tuned("gorm", "glebarez", GORM), "GORM on glebarez/sqlite", true},
		{plain("mattn-plain", Mattn, ""), "mattn, unprepared, with WAL, a busy timeout and one pool (cgo)", false},
		{plain("stdlib", Litepace, Stdlib), "the program of mattn-plain, on this library's stdlib driver", false},
		{plain("stdlib-native", LitepaceNative, Stdlib), "the same on the C engine (cgo)", false},
		{limit, "a plain C program, with prepared statements and one thread a core (cgo)", false},
		{Config{Name: NoDatabase, Driver: NoDatabase}, "does nothing, and so shows the ceiling", false},
	}, postgresPresets()...)
}
