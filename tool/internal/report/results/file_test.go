package results

import (
	"encoding/json"
	"errors"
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

func TestBadFilesAreExplained(t *testing.T) {
	withTargets := func(targets string) string {
		return `{"format": 1, "cases": [{"name": "c", "operations": [{"name": "op"}], "targets": [` + targets + `]}]}`
	}
	for text, want := range map[string]string{
		"":                                    "is not a results file",
		"{\n\"format\": 1,\n\"cases\": [":     "line 3: unexpected end",
		"[1]":                                 "no format version",
		`{"name": "other"}`:                   "no format version",
		`{"format": 2, "cases": "reshaped"}`:  "has format 2, and this litepace reads format 1",
		`{"format": 1, "cases": "c"}`:         "is damaged: json: cannot unmarshal string",
		`{"format": 1}`:                       "it has no cases",
		`{"format": 1, "cases": [{}]}`:        "it has no operations",
		withTargets(`{"name": "a"}`):          `case "c": target "a": it has no status`,
		withTargets(`{"status": "measured"}`): `operation "op" has no samples`,
		withTargets(`{"status": "measured", "samples": {"op": [{"calls": 1}]}}`): "took no time",
		withTargets(`{"status": "skipped"}, {"status": "skipped"}`):              "two targets are named",
	} {
		if _, err := Parse([]byte(text), "r.json"); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "r.json ") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestHugeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	if err := errors.Join(os.WriteFile(path, nil, 0o666), os.Truncate(path, maxFileBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "larger than 256 MiB") {
		t.Errorf("got %v", err)
	}
}

// What is accepted once is accepted again after it has been written.
func FuzzParse(f *testing.F) {
	fixture, err := os.ReadFile("testdata/results.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(fixture)
	f.Add([]byte(`{"format":1,"cases":[{"operations":[{}],"targets":[{"status":"ceiling","samples":{"":[{"elapsed_ns":1}]}}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		run, err := Parse(text, "r.json")
		if err != nil {
			return
		}
		written, err := json.Marshal(run)
		if err != nil {
			return // JSON reads some time zones that it does not write
		}
		if _, err := Parse(written, "r.json"); err != nil {
			t.Error(err)
		}
	})
}

func TestRedact(t *testing.T) {
	for message, want := range map[string]string{
		"open /srv/my data/scratch/a.db: full":         "open …/scratch/a.db: full",
		"worker is not beside /home/ann/bin/litepace":  "worker is not beside …/litepace",
		`open "C:\Users\ann\a.db"`:                     `open "…/a.db"`,
		"dial postgres://ann:p@ss/w@127.0.0.1/db: no":  "dial postgres://…@127.0.0.1/db: no",
		"user=ann password='a b' dbname=x":             "user=ann password=… dbname=x",
		"mattn/P3 does 5 ops/s, see github.com/a/b/c/": "mattn/P3 does 5 ops/s, see github.com/a/b/c/",
	} {
		sample := Sample{Errors: AddFailure(nil, "other", Failure{Count: 1, Example: message})}
		run := Run{Cases: []Case{{Targets: []Target{{Reason: message, Samples: map[string][]Sample{"op": {sample}}}}}}}
		run.Redact("/srv/my data")
		if got := run.Cases[0].Targets[0].Reason; got != want || sample.Errors["other"].Example != want {
			t.Errorf("got %q and %q, want %q", got, sample.Errors["other"].Example, want)
		}
	}
}
