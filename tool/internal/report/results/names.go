package results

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
