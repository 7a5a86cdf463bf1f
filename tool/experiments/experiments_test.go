package experiments

import (
	"testing"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

func TestEachExperimentLoadsByItsName(t *testing.T) {
	if len(Names()) == 0 {
		t.Fatal("there are no experiments")
	}
	for _, name := range Names() {
		if w, err := Load(name); err != nil || w.Name != name {
			t.Errorf("%s: %+v, %v", name, w, err)
		}
	}
}

func TestEveryCaseFacesMattnAtItsBest(t *testing.T) {
	for _, name := range []string{"server", "everyday", "application", "speed"} {
		for c, families := range familiesByCase(t, name) {
			// The stand-in driver faces mattn as an unchanged program has it.
			if unchanged := families["stdlib"] && families["mattn-plain"]; !unchanged && (!families[target.Mattn] || !families[target.MattnCached]) {
				t.Errorf("%s/%s has only %v", name, c, families)
			}
		}
	}
}

func TestBothEnginesRunInTheSameCases(t *testing.T) {
	for _, name := range Names() {
		for c, families := range familiesByCase(t, name) {
			if families[target.Litepace] != families[target.LitepaceNative] {
				t.Errorf("%s/%s has only %v", name, c, families)
			}
		}
	}
}

func familiesByCase(t *testing.T, experiment string) map[string]map[string]bool {
	w, err := Load(experiment)
	if err != nil {
		t.Fatal(err)
	}
	families := map[string]map[string]bool{}
	for _, c := range w.Cases {
		configs, _ := w.Configs(c.Lineup) // the workload is valid
		families[c.Name] = map[string]bool{}
		for _, config := range configs {
			families[c.Name][config.Family()] = true
		}
	}
	return families
}
