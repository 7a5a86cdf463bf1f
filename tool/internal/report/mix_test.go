package report

import (
	"fmt"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
)

func TestALargeGroupIsSummedUp(t *testing.T) {
	c := results.Case{Targets: []results.Target{{Status: results.Measured, Samples: map[string][]results.Sample{}}, {Status: results.Skipped}}}
	for i := range 6 {
		op := results.Operation{Name: fmt.Sprint(i), Group: 1 + i/5}
		c.Operations = append(c.Operations, op)
		c.Targets[0].Samples[op.Name] = []results.Sample{{Calls: 10, Elapsed: time.Second, P50: 9, P99: 9, MixP50: 2, MixP99: 4}}
	}
	mixed, parts := withMixes(c)
	if len(mixed.Operations) != 2 || len(parts) != 5 || len(c.Targets[0].Samples) != 6 {
		t.Fatalf("got %+v, of %+v", mixed, parts)
	}
	if sum := mixed.Targets[0].Samples["mix of 5 operations in group 1"][0]; sum.Calls != 50 || sum.Elapsed != time.Second || sum.P99 != 4 {
		t.Errorf("the sum is %+v", sum)
	}
}
