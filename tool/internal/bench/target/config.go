package target

import (
	"net/url"
	"slices"
	"strings"
)

// Config is one way to open a driver. It is plain data, sent to the worker.
type Config struct {
	// Name is a family, and perhaps a slash and a variant, as in "mattn/P3".
	Name string
	// Driver selects the worker, litepace-worker-<Driver>.
	Driver string
	// API selects among the interfaces of a driver that has several.
	API API
	// Durability is set by the case, and is the same for all of its targets.
	Durability Durability
	Mode       Mode
	// Pragmas run on every new connection, in order.
	Pragmas []Pragma
	// Pool is the number of connections, all kept open. Zero leaves the driver's default.
	Pool int
	// WritePool, if not zero, gives writes that many connections of their own.
	WritePool int
	// Dedicated gives each client a connection of its own, in place of the pools.
	Dedicated bool
	// Prepared reuses statements. Without it or a StatementCache, every call compiles its SQL.
	Prepared bool
	// StatementCache is mattn's _stmt_cache_size: how many statements each connection keeps, by their SQL.
	StatementCache int
	// Immediate starts transactions with BEGIN IMMEDIATE.
	Immediate bool
	// Autocommit runs each statement of a batch by itself, outside any transaction.
	Autocommit bool
	// SharedCache makes all connections use one page cache.
	SharedCache bool
	// NoMutex opens connections with SQLITE_OPEN_NOMUTEX.
	NoMutex bool

	// PostgreSQL says that the driver opens no file. The runner sets Endpoint for it.
	PostgreSQL bool
	Endpoint   Endpoint
	// Server holds settings that the PostgreSQL server has during this target's turns.
	Server map[string]string
}

// API is one of a driver's interfaces. The zero value is the one that it is known for.
type API string

// The other interfaces.
const (
	Direct  API = "direct" // the driver's own statements, in place of database/sql
	SQL     API = "sql"    // the library's database/sql handle
	Stdlib  API = "stdlib" // the library's stand-in for mattn, set up as mattn is
	GORM    API = "gorm"
	Events  API = "events"  // the library's package of that name, for batches of inserts
	Counter API = "counter" // the library's package of that name, for counts of a table
)

// APIs lists the other interfaces of each driver.
var APIs = map[string][]API{
	Litepace: {SQL, Stdlib, GORM, Events, Counter}, LitepaceNative: {SQL, Stdlib, GORM, Events, Counter},
	Mattn: {GORM}, "glebarez": {GORM}, "ncruces": {Direct}, "pgx": {Text, Pipeline, Copy},
}

// Mode says how the file is opened. The zero value reads and writes it.
type Mode string

// The other modes.
const (
	ReadOnly  Mode = "read-only"
	Immutable Mode = "immutable" // read-only, and without locks
	Memory    Mode = "memory"    // copied, indexes included, into memory that all connections share
)

// Writable reports whether statements may write in this mode.
func (m Mode) Writable() bool { return m != ReadOnly && m != Immutable }

// Durability says whether a commit waits for the disk.
type Durability string

// The durabilities, named after PRAGMA synchronous. A case asks for Normal or Full.
const (
	Off    Durability = "off"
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

// Family returns the name without its variant.
func (c Config) Family() string {
	family, _, _ := strings.Cut(c.Name, "/")
	return family
}

// Variant returns what follows the family in the name.
func (c Config) Variant() string {
	_, variant, _ := strings.Cut(c.Name, "/")
	return variant
}

// Pragma returns the value that c gives the named PRAGMA, or "".
func (c Config) Pragma(name string) string {
	if i := c.indexOf(name); i >= 0 {
		return c.Pragmas[i].Value
	}
	return ""
}

func (c Config) indexOf(name string) int {
	return slices.IndexFunc(c.Pragmas, func(p Pragma) bool { return p.Name == name })
}

// With returns c with the PRAGMAs added, each in place of any earlier one of its name.
func (c Config) With(pragmas ...Pragma) Config {
	c.Pragmas = slices.Clone(c.Pragmas)
	for _, pragma := range pragmas {
		if i := c.indexOf(pragma.Name); i >= 0 {
			c.Pragmas[i] = pragma
		} else {
			c.Pragmas = append(c.Pragmas, pragma)
		}
	}
	return c
}

// Settings returns the PRAGMAs to run on every connection: those of c, and the
// case's durability wherever commits reach a file.
func (c Config) Settings() []Pragma {
	if c.Mode != "" || c.Pragma("synchronous") != "" {
		return c.Pragmas
	}
	return c.With(c.Durability.Pragma()).Pragmas
}

// ActualDurability is the case's, unless c's own settings override it.
func (c Config) ActualDurability() Durability {
	switch level := c.Pragma("synchronous"); {
	case !c.Mode.Writable():
		return c.Durability // nothing is written, so nothing is at stake
	case c.Mode == Memory || level == "0" || c.Pragma("journal_mode") == "off" || c.Pragma("journal_mode") == "memory":
		return Off
	case level == "":
		return c.Durability
	case level == "1":
		return Normal
	default:
		return Full
	}
}

// IsLitepace reports whether the driver is the library, on either engine.
func (c Config) IsLitepace() bool { return c.Driver == Litepace || c.Driver == LitepaceNative }

// StepsStatements reports whether a peer binds and steps its own statements, without database/sql.
func (c Config) StepsStatements() bool {
	return c.API == Direct || c.Driver == "crawshaw" || c.Driver == "zombiezen"
}

// Begin returns the statement that starts a transaction which writes.
func (c Config) Begin() string {
	if c.Immediate {
		return "BEGIN IMMEDIATE"
	}
	return "BEGIN"
}

// NeedsWAL reports whether c wants its file in WAL mode. A read-only connection cannot switch to it.
func (c Config) NeedsWAL() bool {
	journal := c.Pragma("journal_mode")
	return c.Mode != Immutable && c.Mode != Memory && (journal == "wal" || journal == "" && c.IsLitepace())
}

// URI spells the file at path, c's mode and the driver's own params as https://sqlite.org/uri.html does.
// In Memory mode it names a database that is empty until [LoadSQL] has run.
func (c Config) URI(path string, params url.Values) string {
	query := url.Values{}
	switch c.Mode {
	case ReadOnly:
		query.Set("mode", "ro")
	case Immutable:
		query.Set("mode", "ro")
		query.Set("immutable", "1")
	case Memory:
		if !params.Has("vfs") {
			query.Set("mode", "memory")
			c.SharedCache = true
		}
	}
	if c.SharedCache {
		query.Set("cache", "shared")
	}
	for key, values := range params {
		query[key] = values
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// LoadSQL copies the database that it runs on, with its keys and indexes, to the one at uri.
func LoadSQL(uri string) string { return "VACUUM INTO '" + strings.ReplaceAll(uri, "'", "''") + "'" }
