package results

import "strings"

// Title names the case among those of all experiments.
func (c Case) Title() string {
	if c.Name == c.Experiment {
		return c.Name
	}
	return c.Experiment + "/" + c.Name
}

// Database names the target's database and its version, or is empty if it has none.
func (t Target) Database() string {
	if version := t.Settings["server_version"]; version != "" {
		return "PostgreSQL " + version
	}
	if t.Driver.SQLiteVersion != "" {
		return "SQLite " + t.Driver.SQLiteVersion
	}
	return ""
}

// SyncMethod returns a PostgreSQL target's wal_sync_method, and whether that leaves no syncs to count.
func (t Target) SyncMethod() (method string, uncounted bool) {
	method = t.Settings["wal_sync_method"]
	return method, SyncsAsItWrites(method)
}

// SyncsAsItWrites reports whether under this wal_sync_method each write of the WAL is durable, with no call to sync it.
func SyncsAsItWrites(method string) bool { return strings.HasPrefix(method, "open_") }
