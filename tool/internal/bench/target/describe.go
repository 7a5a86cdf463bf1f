package target

import (
	"fmt"
	"slices"
	"strings"
)

// Description is what an open database says of itself.
type Description struct {
	SQLiteVersion string
	// Connections counts those that were asked.
	Connections int
	// Settings joins the values with " or " where connections differ.
	Settings map[string]string
}

// reportedPragmas are read back from every target, beside those that it sets.
var reportedPragmas = []string{
	"journal_mode", "synchronous", "busy_timeout", "foreign_keys", "temp_store", "cache_size", "mmap_size", "locking_mode",
}

// Note records the value that one connection has for a setting.
func (d *Description) Note(name, value string) {
	if d.Settings == nil {
		d.Settings = map[string]string{}
	}
	if earlier, ok := d.Settings[name]; !ok {
		d.Settings[name] = value
	} else if !slices.Contains(strings.Split(earlier, " or "), value) {
		d.Settings[name] = earlier + " or " + value
	}
}

// Ask runs SQL on one connection, and returns the first value of the result or "".
type Ask func(sql string) (string, error)

// ReadBack adds one connection's settings to d.
func (d *Description) ReadBack(config Config, ask Ask) (err error) {
	names := slices.Clone(reportedPragmas)
	for _, pragma := range config.Pragmas {
		if pragma.Value != "" && !slices.Contains(names, pragma.Name) {
			names = append(names, pragma.Name)
		}
	}
	for _, name := range names {
		value, err := ask("PRAGMA main." + name)
		if err != nil {
			return fmt.Errorf("read PRAGMA %s back: %w", name, err)
		}
		if value != "" { // an unknown PRAGMA has no answer, nor has mmap_size in memory
			d.Note(name, value)
		}
	}
	d.Connections++
	d.SQLiteVersion, err = ask("SELECT sqlite_version()")
	return err
}

// ProbeOpening adds what a connection shows of the flags in its URI, which no PRAGMA reads back.
func (d *Description) ProbeOpening(config Config, ask Ask) error {
	if config.SharedCache {
		omitted, err := ask("SELECT sqlite_compileoption_used('OMIT_SHARED_CACHE')")
		if err != nil {
			return err
		}
		d.Note("cache", map[string]string{"0": "shared", "1": "private"}[omitted])
	}
	if config.Mode == "" {
		return nil
	}
	mode, err := probeMode(config, ask)
	d.Note("mode", string(mode))
	return err
}

func probeMode(config Config, ask Ask) (Mode, error) {
	const readWrite = "read-write"
	if config.Mode == Memory {
		// SQLite holds a database in memory to these journals, and a file starts with neither.
		journal, err := ask("PRAGMA main.journal_mode")
		if journal == "memory" || journal == "off" {
			return Memory, err
		}
		return readWrite, err
	}
	version, err := ask("PRAGMA main.user_version")
	if err != nil {
		return "", err
	}
	if _, err := ask("PRAGMA main.user_version = " + version); err == nil {
		return readWrite, nil
	} else if !strings.Contains(err.Error(), "readonly") {
		return "", err
	}
	// SQLite treats an immutable file as its own, and so reports an exclusive lock.
	locking, err := ask("PRAGMA main.locking_mode")
	if config.Mode == Immutable && locking == "exclusive" {
		return Immutable, err
	}
	return ReadOnly, err
}

// Untaken lists the settings of config that some connection does not have.
func (d Description) Untaken(config Config) (complaints []string) {
	if config.PostgreSQL {
		return d.untakenInPostgreSQL(config)
	}
	check := func(label, name, want string) {
		if got, ok := d.Settings[name]; !ok {
			complaints = append(complaints, label+" cannot be read back")
		} else if got != want {
			complaints = append(complaints, fmt.Sprintf("%s reads back as %q, not %q", label, got, want))
		}
	}
	for _, pragma := range config.Settings() {
		if pragma.Value != "" {
			check("PRAGMA "+pragma.Name, pragma.Name, pragma.Value)
		}
	}
	if config.Mode != "" {
		check("the mode", "mode", string(config.Mode))
	}
	if config.SharedCache {
		check("the cache", "cache", "shared")
	}
	if config.NoMutex && d.Settings["mutex"] == "full" {
		complaints = append(complaints, "the driver always opens connections with a mutex")
	}
	return complaints
}
