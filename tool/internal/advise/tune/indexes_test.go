package tune

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/advise/indexes"
)

const createIndex = "CREATE INDEX t_a ON t (a);"

// finding uses all its time to find one index, without which a read takes that long.
func finding(before time.Duration) IndexFinder {
	return func(_ context.Context, deadline time.Time) (*indexes.Advice, error) {
		time.Sleep(time.Until(deadline))
		return &indexes.Advice{
			Gain: 4, Tried: 3, Indexes: []indexes.Index{{Key: "t (a)", SQL: createIndex, Serves: []string{"read"}}},
			Operations: []indexes.Operation{{Name: "read", Share: 1, Before: before, After: before / 4}},
			Unused:     []indexes.Unused{{Name: "idle"}},
		}, nil
	}
}

func TestEachStepHasItsOwnGain(t *testing.T) {
	m := model{speeds: map[string]float64{"litepace": 3000}, indexed: 5}
	o := m.mustSearch(t, shop(), Options{FindIndexes: finding(time.Millisecond)})
	wantText(t, o, "Add 1 index, and use litepace: about 15.0× as fast", "since other queries may need them. - idle",
		"1. Run this SQL, once. "+createIndex+" ANALYZE; 2. Use litepace",
		"indexes: add 1 index 5.00× 5.00× to 5.00× 15 driver: litepace 3.00× 3.00× to 3.00× 15")
	if o.Took > o.Options.Budget {
		t.Errorf("it took %v", o.Took)
	}
}

func TestIndexesThatLoseUnderLoadAreLeftOut(t *testing.T) {
	m := model{speeds: map[string]float64{"litepace": 3000}, indexed: 0.8}
	o := m.mustSearch(t, shop(), Options{FindIndexes: finding(time.Millisecond)})
	wantText(t, o, "Use litepace: 3.00× as fast", "left out, since they gained 0.80× under the real load")
	if rate := o.Winner.Result.Samples["read"][0].Calls; o.Script() != "" || strings.Contains(o.Text(""), createIndex) || rate != 3000 {
		t.Errorf("the winner ran at %d:\n%s", rate, o.Text(""))
	}
}

func TestCallsTooSlowToRaceKeepTheBudget(t *testing.T) {
	o := (&model{indexed: 5}).mustSearch(t, shop(), Options{FindIndexes: finding(20 * time.Second)})
	wantText(t, o, createIndex, "add 1 index (on one connection) 4.00× - -", "that gain has no interval")
	if o.Took > o.Options.Budget {
		t.Errorf("it took %v", o.Took)
	}
}
