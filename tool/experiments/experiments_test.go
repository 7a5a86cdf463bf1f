package experiments

import "testing"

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
