package results

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A renamed or dropped field would make stored results unreadable, and fails here.
func TestFixtureSurvivesReadAndWrite(t *testing.T) {
	const fixture = "testdata/results.json"
	run, err := Read(fixture)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "results.json")
	if err := run.Write(path); err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(fixture)
	got, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Error(diff)
	}
}

func TestOtherFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	if err := (&Run{Format: Format + 1}).Write(path); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "reads format 1") {
		t.Errorf("got %v", err)
	}
}
