package stats

import (
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
)

func TestAMixHasThePercentilesOfAllCalls(t *testing.T) {
	const ms = time.Millisecond
	ops := []results.Operation{{Name: "rare"}, {Name: "usual"}}
	samples := map[string][]results.Sample{
		"rare":  {{Calls: 5, P50: 310 * ms, P99: 400 * ms, MixP50: 3 * ms, MixP99: 7 * ms}, {Calls: 5, P50: 310 * ms, P99: 400 * ms}},
		"usual": {{Calls: 995, P50: ms, P99: 2 * ms, MixP50: 3 * ms, MixP99: 7 * ms}, {Calls: 9995, P50: ms, P99: 2 * ms}},
	}
	mix := Mix(samples, ops)
	if recorded, estimated := mix[0], mix[1]; recorded.P50 != 3*ms || recorded.P99 != 7*ms || estimated.P50 != ms || estimated.P99 != 2*ms {
		t.Errorf("%+v", mix)
	}
}

func TestWorkThatWasDoneHasARate(t *testing.T) {
	idle := results.Sample{Elapsed: time.Second}
	for want, done := range map[float64]results.Sample{
		0:    idle,
		0.75: {Calls: 3, Elapsed: time.Second, P50: time.Millisecond},
		0.2:  {Elapsed: time.Second, P50: 2 * time.Second}, // it ended after the round
	} {
		if got := Summarize(results.Operation{}, []results.Sample{idle, done, idle, idle}).Throughput.Center; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
