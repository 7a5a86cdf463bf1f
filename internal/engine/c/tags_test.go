//go:build cgo && !sqlite_fts5 && !sqlite_math_functions

package c

import (
	"strings"
	"testing"

	"github.com/litepace/litepace/internal/engine/enginetest"
)

func TestAMissingFeatureNamesItsTag(t *testing.T) {
	c := enginetest.Open(t, Engine{}, enginetest.NewFile(t))
	for sql, want := range map[string]string{
		"CREATE VIRTUAL TABLE t USING FTS5(a)": "-tags sqlite_fts5",
		"SELECT SQRT(2)":                       "-tags sqlite_math_functions",
		"CREATE VIRTUAL TABLE t USING vec1":    "only the cgo-free engine",
	} {
		if _, err := c.Try(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", sql, err)
		}
	}
}
