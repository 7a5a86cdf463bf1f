package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/experiments"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

func planOf(t *testing.T, options Options, names ...string) (Plan, error) {
	t.Helper()
	var workloads []*workload.Workload
	for _, name := range names {
		w, err := experiments.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		workloads = append(workloads, w)
	}
	return New(workloads, options)
}

func TestChoosingTargetsAndCases(t *testing.T) {
	for _, test := range []struct {
		options Options
		want    string
	}{
		{Options{Targets: []string{"Mattn/p3"}, Cases: []string{"by-id"}}, "by-id-100 ×100 mattn/P3; by-id-1000 ×1000 mattn/P3"},
		{Options{Targets: []string{"mattn/P3"}, Cases: []string{"all"}, Clients: 7}, "all-7 ×7 mattn/P3"},
		{Options{Targets: []string{"gorm"}, Cases: []string{"prepared"}}, "prepared ×22 gorm/raw gorm/prepared"},
		{Options{Targets: []string{"recipe"}, Cases: []string{"prepared"}}, "prepared ×22 recipe/raw recipe/prepared"},
		{Options{Targets: []string{"gorm/P0"}}, "gorm/raw, gorm/prepared"},
		{Options{Targets: []string{"mattn/P3"}, Cases: []string{"prepared"}}, "none of the chosen cases"},
		{Options{Clients: 1 << 20}, "clients must be from 1 to 10000"},
		{Options{Rows: -1}, "rows must be from"},
		{Options{Database: "x.db"}, "the cases have different data"},
	} {
		p, err := planOf(t, test.options, "pragmas", "prepared")
		var cases []string
		for _, c := range p.Cases {
			line := fmt.Sprintf("%s ×%d", c.Name, c.Groups[0].Clients)
			for _, config := range c.Targets {
				line += " " + config.Name
			}
			cases = append(cases, line)
		}
		if got := strings.Join(cases, "; "); got != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%+v\ngot  %s, %v\nwant %s", test.options, got, err, test.want)
		}
	}
}

func TestBudgetIsSharedAndRoundsShrinkToFit(t *testing.T) {
	for _, budget := range []time.Duration{time.Minute, time.Hour} {
		p, err := planOf(t, Options{Budget: budget}, "server", "pragmas")
		if err != nil {
			t.Fatal(err)
		}
		var shares, needed time.Duration
		for _, c := range p.Cases {
			shares, needed = shares+c.Budget, needed+c.Time()
		}
		if (shares-budget).Abs() > time.Millisecond || needed > budget {
			t.Errorf("%v is shared out as %v, and the rounds need %v", budget, shares, needed)
		}
	}
}

func TestBaselinesAreThoseThatRun(t *testing.T) {
	for targets, want := range map[string]string{
		"":                          "mattn mattn-cached",
		"litepace mattn-cached":     "mattn-cached",
		"litepace recipe zombiezen": "recipe",
		"litepace zombiezen":        "zombiezen/mapped",
	} {
		p, err := planOf(t, Options{Targets: strings.Fields(targets)}, "everyday")
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range p.Cases {
			if got := strings.Join(c.Baselines, " "); got != want && c.Name != "stdlib-mix" {
				t.Errorf("%s with %q: got %s, want %s", c.Name, targets, got, want)
			}
		}
	}
}
