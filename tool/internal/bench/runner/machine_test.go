package runner

import (
	"math"
	"strings"
	"testing"
)

func TestTooLittleDiskIsNamed(t *testing.T) {
	dir := t.TempDir()
	err := ensureRoom(t.Context(), dir, math.MaxInt64)
	if err == nil || !strings.Contains(err.Error(), "too little disk: 8.0 EiB is needed in "+dir) {
		t.Errorf("got %v", err)
	}
}
