package stats

import (
	"math"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
)

func summarize(batch int, calls ...int64) Summary {
	var samples []results.Sample
	for _, n := range calls {
		latency := time.Duration(n)
		samples = append(samples, results.Sample{Calls: n, Elapsed: time.Second / 2, P50: latency, P99: 2 * latency, Max: 3 * latency})
		samples[len(samples)-1].Allocations = &results.Allocations{Bytes: 800, Objects: 20}
	}
	return Summarize(results.Operation{Batch: batch}, samples)
}

func TestSummarize(t *testing.T) {
	s := summarize(10, 50, 10, 30, 600, 20, 40)
	if rate := s.Throughput; math.Round(rate.Center) != 700 || rate.Lo != 200 || rate.Hi != 12_000 {
		t.Errorf("throughput %+v", rate)
	}
	if s.P50 != 35 || s.P99 != 70 || s.Max != 1800 {
		t.Errorf("p50 %v, p99 %v, max %v", s.P50, s.P99, s.Max)
	}
	if *s.Allocations != (results.Allocations{Bytes: 80, Objects: 2}) {
		t.Errorf("allocations for a row: %+v", s.Allocations)
	}
	if few := summarize(0, 1, 2, 3, 4, 5).Throughput; !math.IsInf(few.Lo, 0) && !math.IsInf(few.Hi, 0) {
		t.Errorf("five rounds gave the interval %+v", few)
	}
}

func TestDiffers(t *testing.T) {
	base := summarize(0, 10, 12, 14, 16, 18, 20)
	if base.Differs(summarize(0, 11, 13, 15, 17, 19, 21)) || !base.Differs(summarize(0, 21, 22, 23, 24, 25, 26)) {
		t.Error("only samples that do not overlap should differ")
	}
}
