// Package cli reads what people type: durations, times and misspelt names.
package cli

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxListed = 40
	maxLength = 100
)

// Nearest returns the name that is most like wrong, or "" if none is close.
func Nearest(wrong string, names []string) (nearest string) {
	if len(wrong) > maxLength {
		return ""
	}
	tooFar := max(len(wrong)/3, min(len(wrong)/2, 2)) + 1
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(name)); distance < tooFar {
			nearest, tooFar = name, distance
		}
	}
	return nearest
}

// Suggest returns the end of an error message: the nearest name, or else all names if they are few.
func Suggest(wrong string, names []string) string {
	if nearest := Nearest(wrong, names); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(names) == 0 || len(names) > maxListed {
		return ""
	}
	return "; choose from " + strings.Join(names, ", ")
}
