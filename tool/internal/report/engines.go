package report

import (
	"cmp"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

const litepaceModule = "github.com/litepace/litepace"

// engine is one of the library's. Each is judged by itself, and neither is the other's rival.
type engine struct {
	// name is that of its target with default options.
	name string
	// label heads its column, subject starts a sentence about it, and suffix follows the title of a case.
	label, subject, suffix string
}

var engines = []engine{
	{target.Litepace, "cgo-free", "Litepace", ""},
	{target.LitepaceNative, "C engine", "Litepace's C engine", " (C engine)"},
}

func familyOf(t results.Target) string { return cmp.Or(t.Family, t.Name) }

func isLitepace(t results.Target) bool {
	return slices.ContainsFunc(engines, func(e engine) bool { return e.runs(t) })
}

func (e engine) runs(t results.Target) bool {
	if t.Driver.Module == target.NativeModule || familyOf(t) == target.LitepaceNative {
		return e.name == target.LitepaceNative
	}
	return e.name == target.Litepace && (t.Driver.Module == litepaceModule || familyOf(t) == target.Litepace)
}

// entry is the engine with its defaults or, in a case without that target, its fastest variant.
func (e engine) entry(r stats.Ranking) (stats.Entry, bool) {
	if entry, ok := r.Find(e.name); ok {
		return entry, true
	}
	return e.best(r)
}

func (e engine) best(r stats.Ranking) (stats.Entry, bool) {
	return r.Best(func(entry stats.Entry) bool { return e.runs(entry.Target) })
}

// failure returns a target of the engine's that failed in the case, or whose calls did.
func (e engine) failure(r stats.Ranking) (results.Target, bool) {
	for _, t := range r.Case.Targets {
		if e.runs(t) && t.Status == results.Failed {
			return t, true
		}
	}
	for _, entry := range r.Entries {
		if t := entry.Target; t.Name == e.name && entry.Unreliable {
			t.Reason = "it had " + display.Count(errorsInCase(t), "error")
			return t, true
		}
	}
	return results.Target{}, false
}
