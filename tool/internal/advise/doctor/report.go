package doctor

import "slices"

// FormatVersion changes when a field of the JSON report goes or changes its meaning.
const FormatVersion = 1

// Report is the result of an examination.
type Report struct {
	FormatVersion int    `json:"format_version"`
	Database      string `json:"database"`
	Bytes         int64  `json:"bytes"`
	Tables        int    `json:"tables"`
	// Findings are in the order in which to run their SQL.
	Findings []Finding `json:"findings"`
	// Skipped says what could not be checked, and why.
	Skipped []string `json:"skipped"`
	// Engines is empty if it does not matter which engine opens the file.
	Engines []EngineNote `json:"engines,omitempty"`
}

// The engines, as an [EngineNote] names them.
const (
	CgoFreeEngine = "cgo-free"
	CEngine       = "C"
)

// EngineNote is a feature that one engine lacks and the other has.
type EngineNote struct {
	Engine  string `json:"engine"`
	Feature string `json:"lacks"`
	// BuildTag, if set, gives the engine the feature.
	BuildTag string   `json:"build_tag,omitempty"`
	UsedBy   []string `json:"used_by"`
}

// Finding is one thing that is wrong.
type Finding struct {
	Check       string   `json:"check"`
	Severity    Severity `json:"severity"`
	Table       string   `json:"table,omitempty"`
	Problem     string   `json:"problem"`
	Consequence string   `json:"consequence"`
	// Remedy is what to know or do apart from running SQL.
	Remedy string `json:"remedy,omitempty"`
	// SQL is empty if none can mend the problem.
	SQL string `json:"sql,omitempty"`
	// ChangesData marks SQL that deletes rows or rewrites values.
	ChangesData bool `json:"changes_data,omitempty"`
	// Risk says how the SQL could break an application that works now.
	Risk string `json:"risk,omitempty"`
}

// Severity ranks findings.
type Severity string

const (
	// Damage is data that is lost or breaks the schema's own rules.
	Damage Severity = "damage"
	// Warning is a likely cause of errors, wrong answers or slowness.
	Warning Severity = "warning"
	// Advice is an improvement.
	Advice Severity = "advice"
)

// Damaged reports whether any finding is [Damage].
func (r *Report) Damaged() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Damage })
}
