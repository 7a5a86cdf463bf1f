// Package monitor serves a process's health and its Prometheus metrics.
package monitor

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Role is what a process is to its databases.
type Role string

// A supervisor goes through the first four, in this order.
const (
	Standby  Role = "standby"
	Starting Role = "starting"
	Primary  Role = "primary"
	Stopping Role = "stopping"
	Follower Role = "follower"
)

var roles = []Role{Standby, Starting, Primary, Stopping, Follower}

// Status is the body of /health.
type Status struct {
	Role      Role       `json:"role"`
	Databases []Database `json:"databases"`
}

// Database is the state of one database's replication.
type Database struct {
	Path string `json:"path"`
	Term int64  `json:"term"`
	TXID uint64 `json:"txid"`
	// Lag is the age of the oldest commit that may be missing from the replica, or from a follower's copy.
	Lag float64 `json:"lag_seconds"`
	// CheckedAt is when the primary last saw every file that a restore needs.
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// RestoredAt is when a standby's or a follower's copy last had all that the replica has.
	RestoredAt time.Time `json:"restored_at,omitzero"`
	Error      string    `json:"error,omitempty"`
}

// Describe fills in a Database. Without asOf there is nothing to lag behind.
func Describe(path string, term int64, txid uint64, asOf time.Time, fault error) Database {
	d := Database{Path: path, Term: term, TXID: txid}
	if !asOf.IsZero() {
		d.Lag = max(time.Since(asOf).Round(time.Millisecond).Seconds(), 0)
	}
	if fault != nil {
		d.Error = fault.Error()
	}
	return d
}

func (s Status) healthy() bool {
	return !slices.ContainsFunc(s.Databases, func(d Database) bool { return d.Error != "" })
}

func routes(status func() Status) http.Handler {
	own := prometheus.NewRegistry()
	own.MustRegister(collector(status))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{own, prometheus.DefaultGatherer}, promhttp.HandlerOpts{}))
	mux.Handle("GET /health", answer(status, Status.healthy))
	mux.Handle("GET /primary", answer(status, func(s Status) bool { return s.Role == Primary }))
	return mux
}

func answer(status func() Status, good func(Status) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		s := status()
		w.Header().Set("Content-Type", "application/json")
		if !good(s) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(s) // the client has gone
	}
}

var (
	roleMetric     = prometheus.NewDesc("litepace_role", "1 for the role that this process has.", []string{"role"}, nil)
	termMetric     = prometheus.NewDesc("litepace_term", "The term, which grows each time the lease is taken.", []string{"db"}, nil)
	txidMetric     = prometheus.NewDesc("litepace_txid", "The term's last transaction in the replica, or in a follower's copy.", []string{"db"}, nil)
	lagMetric      = prometheus.NewDesc("litepace_lag_seconds", "The age of the oldest commit that may be missing there.", []string{"db"}, nil)
	checkedMetric  = prometheus.NewDesc("litepace_checked_timestamp_seconds", "When the primary last saw every file that a restore needs.", []string{"db"}, nil)
	restoredMetric = prometheus.NewDesc("litepace_restored_timestamp_seconds", "When a standby's or a follower's copy last had all that the replica has.", []string{"db"}, nil)
	healthyMetric  = prometheus.NewDesc("litepace_healthy", "0 while replication has an error.", []string{"db"}, nil)
)

type collector func() Status

// Describe names no metric, since they come and go with the role.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(to chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value float64, label string) {
		to <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, strings.ToValidUTF8(label, "?"))
	}
	one := map[bool]float64{true: 1}
	status := c()
	for _, role := range roles {
		gauge(roleMetric, one[role == status.Role], string(role))
	}
	for _, d := range status.Databases {
		gauge(termMetric, float64(d.Term), d.Path)
		gauge(txidMetric, float64(d.TXID), d.Path)
		gauge(lagMetric, d.Lag, d.Path)
		gauge(healthyMetric, one[d.Error == ""], d.Path)
		for metric, at := range map[*prometheus.Desc]time.Time{checkedMetric: d.CheckedAt, restoredMetric: d.RestoredAt} {
			if !at.IsZero() {
				gauge(metric, float64(at.UnixMilli())/1000, d.Path)
			}
		}
	}
}
