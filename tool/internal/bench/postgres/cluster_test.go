package postgres

import (
	"os"
	"strings"
	"testing"
)

func TestMissingProgramsAreNamed(t *testing.T) {
	dir := t.TempDir()
	_, err := Open(t.Context(), Options{Programs: "/no/such/bin"}, dir)
	if err == nil || !strings.Contains(err.Error(), "/no/such/bin/postgres") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}
