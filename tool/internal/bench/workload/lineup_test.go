package workload

import (
	"fmt"
	"strings"
	"testing"
)

func parseLineup(text string) (*Workload, error) {
	return Parse(strings.NewReader("setup = 'SELECT 1'\n"+text+operation), "w.toml")
}

func TestTargetsAreCrossedWithVariantsAndSweeps(t *testing.T) {
	w, err := parseLineup(`
		targets = ["Modernc"]
		references = ["small"]
		sweep = { pool = [2], prepared = [false], pragmas = { foreign_keys = [true], temp_store = ["FILE", 2] } }
		target = [{ name = "small", base = "untuned", pragmas = ["cache_size = -2_000"] }]
		variant = [{ name = "a", plain = true, pragmas = ["synchronous=OFF"] }, { name = "b", base = "A", pragmas = ["synchronous = full"] }]`)
	if err != nil {
		t.Fatal(err)
	}
	configs, _ := w.Configs(w.Cases[0].Lineup)
	var got []string
	for _, c := range configs {
		got = append(got, fmt.Sprint(c.Name, " ", c.Pool, c.WritePool, c.Prepared, c.Pragmas))
	}
	want := `modernc/a/raw/pool=2/foreign_keys=true/temp_store=file 2 0 false [{synchronous 0} {foreign_keys 1} {temp_store 1}]
modernc/a/raw/pool=2/foreign_keys=true/temp_store=2 2 0 false [{synchronous 0} {foreign_keys 1} {temp_store 2}]
modernc/b/raw/pool=2/foreign_keys=true/temp_store=file 2 0 false [{synchronous 2} {foreign_keys 1} {temp_store 1}]
modernc/b/raw/pool=2/foreign_keys=true/temp_store=2 2 0 false [{synchronous 2} {foreign_keys 1} {temp_store 2}]
small 0 0 false [{busy_timeout 0} {cache_size -2000}]`
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestMistakesInALineup(t *testing.T) {
	for text, want := range map[string]string{
		"targets = ['matn']":                                       `unknown target "matn"; choose from litepace`,
		"targets = []":                                             "targets is empty",
		"targets = ['mattn', 'MATTN']":                             "appears twice",
		"targets = ['mattn']\nbaseline = 'recipe'":                 `baseline: unknown target "recipe"`,
		"baseline = 'nobody'":                                      `baseline: unknown target "nobody"`,
		"target = [{ name = 'x' }]":                                "base is missing",
		"target = [{ name = 'recipe', base = 'mattn' }]":           "appears twice",
		"target = [{ name = 'x', base = 'modernc', api = 'sql' }]": "other interfaces of modernc",
		"variant = [{ name = 'a', base = 'a' }]":                   "not a variant above it",
		"variant = [{ name = 'a', mode = 'ro' }]":                  "choose from immutable, memory",
		"variant = [{ name = 'a', pool = -1 }]":                    "pool must be from 0",
		"variant = [{ name = 'a', pragmas = ['a=1; DROP t'] }]":    "is not a setting",
		"sweep.pool = [0]":                                         "sweep.pool must be from 1",
		"sweep.clients = [0]":                                      "clients must be from 1",
		"sweep.clients = [2, 2]":                                   "a number twice",
		"sweep.pool = [1,2,3,4,5,6,7,8,9,10,11,12,13,14]":          "more than 160 targets",
		"baselines = ['mattn', 'nobody']":                          `baseline: unknown target "nobody"`,
		"baseline = 'mattn'\nbaselines = ['recipe']":               "not both",
		"clients = 9\ncalls = 8":                                   "every client makes at least one",
	} {
		if _, err := parseLineup(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\ngot  %v\nwant %s", text, err, want)
		}
	}
}

// Such a sweep made 121 targets of the first release's eleven default ones.
func TestDefaultTargetsFitASweepOfEleven(t *testing.T) {
	if _, err := parseLineup("sweep.pool = [1,2,3,4,5,6,7,8,9,10,11]"); err != nil {
		t.Error(err)
	}
}

func TestUnpreparedMeansNoCacheOfStatements(t *testing.T) {
	w, err := parseLineup("targets = ['mattn-cached']\nsweep.prepared = [false, true]")
	if err != nil {
		t.Fatal(err)
	}
	if configs, _ := w.Configs(w.Cases[0].Lineup); configs[0].StatementCache != 0 || configs[1].StatementCache == 0 {
		t.Errorf("got %+v", configs)
	}
}
