package loadgen

import (
	"runtime"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	finestLatency  = 8 * time.Nanosecond
	longestLatency = 2 * time.Hour
	latencyDigits  = 2
)

// latencies is one operation's histogram, sharded by core. A histogram for each
// of 500 clients would take 17 MB, and push the target out of the CPU's cache.
type latencies []shard

type shard struct {
	mu        sync.Mutex
	histogram *hdrhistogram.Histogram
}

func newLatencies(clients int) latencies {
	l := make(latencies, min(clients, runtime.GOMAXPROCS(0)))
	for i := range l {
		l[i].histogram = newHistogram()
	}
	return l
}

func (l latencies) recorder(client int) recorder { return recorder{shard: &l[client%len(l)]} }

// take returns the percentiles, and moves the latencies into mix. No client may be running.
func (l latencies) take(mix *hdrhistogram.Histogram) (p50, p99 time.Duration) {
	all := l[0].histogram
	for i := 1; i < len(l); i++ {
		all.Merge(l[i].histogram)
		l[i].histogram.Reset()
	}
	defer all.Reset()
	mix.Merge(all)
	return percentiles(all)
}

func percentiles(h *hdrhistogram.Histogram) (p50, p99 time.Duration) {
	if h.TotalCount() == 0 {
		return 0, 0
	}
	return time.Duration(h.ValueAtPercentile(50)), time.Duration(h.ValueAtPercentile(99))
}

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(int64(finestLatency), int64(longestLatency), latencyDigits)
}

// recorder buffers one client's latencies, so that it seldom takes its shard's lock.
type recorder struct {
	shard   *shard
	pending int
	buffer  [128]time.Duration
}

func (r *recorder) record(latency time.Duration) {
	r.buffer[r.pending] = latency
	r.pending++
	if r.pending == len(r.buffer) {
		r.flush()
	}
}

func (r *recorder) flush() {
	r.shard.mu.Lock()
	defer r.shard.mu.Unlock()
	for _, latency := range r.buffer[:r.pending] {
		_ = r.shard.histogram.RecordValue(int64(min(latency, longestLatency))) // fails only out of range
	}
	r.pending = 0
}
