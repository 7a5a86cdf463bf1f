package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
)

// Candidate is one way to open the database: a driver's starting configuration, and changes to it.
type Candidate struct {
	target.Config
	Changes []Change
}

// Change gives one setting another value.
type Change struct {
	Setting, From, To string

	apply func(target.Config) target.Config
}

func (c Candidate) with(changes ...Change) Candidate {
	c.Changes = slices.Concat(c.Changes, changes)
	for _, change := range changes {
		c.Config = change.apply(c.Config)
		c.Name += "/" + change.Setting + "=" + strings.ReplaceAll(change.To, " ", "")
	}
	return c
}

func (c Candidate) needsCgo() bool {
	return c.Driver == target.LitepaceNative || c.Driver == target.Mattn || c.Driver == "crawshaw"
}

func (c Candidate) usesDatabaseSQL() bool {
	if c.IsLitepace() {
		return c.API == target.SQL
	}
	return !c.StepsStatements()
}

// Drivers names the built-in targets that a search starts from.
var Drivers = []string{
	target.Litepace, target.LitepaceNative, target.Mattn, "modernc", "ncruces", "ncruces-direct", "crawshaw", "zombiezen", "glebarez", "gorm",
}

func preset(name string) Candidate {
	presets := target.Presets()
	return Candidate{Config: presets[slices.IndexFunc(presets, func(p target.Preset) bool { return p.Name == name })].Config}
}

// standIn is the recipe where its driver, which needs a C compiler, was not built.
func standIn() Candidate {
	c := preset(target.Baseline)
	c.Name, c.Driver = "recipe-on-modernc", "modernc"
	return c
}

// starts returns the starting configuration of each driver that the options allow.
func (o Options) starts() (starts []Candidate) {
	for _, name := range Drivers {
		c := preset(name)
		if c.IsLitepace() && o.DatabaseSQL {
			c.API = target.SQL
		}
		if o.allows(c) {
			starts = append(starts, c)
		}
	}
	return starts
}

func (o Options) allows(c Candidate) bool {
	family := c.Family()
	if strings.HasPrefix(family, target.Baseline) {
		family = c.Driver
	}
	named := len(o.Drivers) == 0 || slices.ContainsFunc(o.Drivers, func(name string) bool { return strings.EqualFold(name, family) })
	return named && (!o.NoCgo || !c.needsCgo()) && (!o.DatabaseSQL || c.usesDatabaseSQL())
}

// situation is what decides which changes are worth a try.
type situation struct {
	cores, clients int
	writes         bool
	// durability is the workload's, and lowest is as far down as the user allows.
	durability, lowest target.Durability
}

var durabilities = []target.Durability{target.Off, target.Normal, target.Full}

func weaker(a, b target.Durability) bool {
	return slices.Index(durabilities, a) < slices.Index(durabilities, b)
}

const (
	durabilitySetting = "durability"
	kib, mib, gib     = 1 << 10, 1 << 20, 1 << 30
	largestPool       = 256
)

// changes lists every single change to a starting configuration, the likeliest to help first.
// WAL, foreign keys, the busy timeout and the single writer are never among them: each changes
// what the application can rely on, not only its speed.
func (s situation) changes(start Candidate) (changes []Change) {
	pragma := func(setting, from, to, name string, value int) {
		p := target.Pragma{Name: name, Value: strconv.Itoa(value)}
		changes = append(changes, Change{setting, from, to, func(c target.Config) target.Config { return c.With(p) }})
	}
	for level, durability := range durabilities {
		if s.writes && weaker(durability, s.durability) && !weaker(durability, s.lowest) {
			pragma(durabilitySetting, string(s.durability), string(durability), "synchronous", level)
		}
	}
	changes = append(changes, s.poolChanges(start)...)

	cache := sizeName(gib)
	if start.IsLitepace() {
		cache = "automatic"
	}
	if start.Driver == target.Litepace { // the C engine maps nothing unasked
		pragma("mmap", "automatic", "on", "mmap_size", gib)
		pragma("mmap", "automatic", "off", "mmap_size", 0)
	} else {
		pragma("mmap", "off", "on", "mmap_size", gib)
	}
	for _, size := range []int64{2 * mib, 64 * mib, gib} {
		if sizeName(size) != cache {
			pragma("cache", cache, sizeName(size), "cache_size", int(-size/kib))
		}
	}
	if s.writes && !start.IsLitepace() {
		// No further than Litepace goes: the longer the WAL, the more commits a power cut can undo.
		pragma("checkpoint", "1,000 pages", "4,000 pages", "wal_autocheckpoint", 4000)
	}
	if start.Driver == target.Mattn {
		changes = append(changes, Change{"statements", "prepared", "cached", func(c target.Config) target.Config {
			c.Prepared, c.StatementCache = false, target.StatementCacheSize
			return c
		}})
	}
	if !start.IsLitepace() {
		changes = append(changes, Change{"statements", "prepared", "unprepared", func(c target.Config) target.Config {
			c.Prepared = false
			return c
		}})
	}
	if start.IsLitepace() {
		pragma("temp store", "file", "memory", "temp_store", 2)
	} else {
		pragma("temp store", "memory", "file", "temp_store", 1)
	}
	return changes
}

func sizeName(bytes int64) string { return strings.Replace(display.Bytes(bytes), ".0 ", " ", 1) }

func (s situation) poolChanges(start Candidate) (changes []Change) {
	current := cmp.Or(start.Pool, s.cores)
	tried := []int{current}
	for _, size := range []int{s.cores, 1, 2 * s.cores, 4 * s.cores, s.cores / 2} {
		// More connections than clients would never be used.
		size = max(min(size, s.clients, largestPool), 1)
		if slices.Contains(tried, size) {
			continue
		}
		tried = append(tried, size)
		changes = append(changes, Change{"readers", fmt.Sprint(current), fmt.Sprint(size), func(c target.Config) target.Config {
			c.Pool = size
			return c
		}})
	}
	return changes
}
