package target

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Pragma is a setting, with its value spelled as SQLite reads it back.
// One without a value, such as optimize, is an action.
type Pragma struct{ Name, Value string }

// SQL returns the statement that applies p.
func (p Pragma) SQL() string {
	if p.Value == "" {
		return "PRAGMA " + p.Name
	}
	return "PRAGMA " + p.Name + " = " + p.Value
}

// pragmaSyntax admits only words and numbers, so a Pragma is safe to put into SQL.
var pragmaSyntax = regexp.MustCompile(`^\s*(?:pragma\s+)?([a-z_]+)\s*(?:[=(]\s*['"]?([-+]?\w+)['"]?\s*\)?)?\s*;?\s*$`)

// levels lists the words that a PRAGMA reads back as 0, 1, 2 and so on.
var levels = map[string][]string{
	"synchronous":   {"off", "normal", "full", "extra"},
	"temp_store":    {"default", "file", "memory"},
	"auto_vacuum":   {"none", "full", "incremental"},
	"secure_delete": {"off", "on", "fast"},
}

// ParsePragma reads a setting such as "synchronous = OFF", "cache_size(-2000)" or "optimize".
func ParsePragma(text string) (Pragma, error) {
	parts := pragmaSyntax.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return Pragma{}, fmt.Errorf(`%q is not a setting; write it as "cache_size = -2000"`, text)
	}
	p := Pragma{parts[1], parts[2]}
	if number, err := strconv.ParseInt(strings.ReplaceAll(p.Value, "_", ""), 10, 64); err == nil {
		p.Value = strconv.FormatInt(number, 10)
	} else if level := slices.Index(levels[p.Name], p.Value); level >= 0 {
		p.Value = strconv.Itoa(level)
	} else if p.Name != "journal_mode" {
		switch p.Value {
		case "on", "true", "yes":
			p.Value = "1"
		case "off", "false", "no":
			p.Value = "0"
		}
	}
	return p, nil
}
