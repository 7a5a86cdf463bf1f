package pgdb

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// The figures that PostgreSQL targets add to each sample.
var (
	walSyncs    = target.Total{Name: results.WALSyncs, Unit: "syncs/op"}
	walSyncTime = target.Total{Name: results.WALSyncTime, Unit: "sync-sec/op"}
	roundTrips  = target.Total{Name: results.RoundTrips, Unit: "trips/op"}
	clientCPU   = target.Total{Name: results.ClientCPU, Unit: "cpu-sec/op"}
)

// Version 18 moved the counters. It also began to count the syncs that make a
// new segment file, in the context "init", which earlier versions leave out.
const (
	firstWithIOStats = 18_00_00
	syncsBefore18    = "SELECT wal_sync, wal_sync_time FROM pg_stat_wal"
	syncsSince18     = "SELECT sum(fsyncs)::bigint, sum(fsync_time) FROM pg_stat_io WHERE object = 'wal' AND context = 'normal'"
)

// Meter implements [target.Meter] for a pool whose connections come from Dialer.
type Meter struct {
	Config target.Config
	Pool   Pool
	Dialer *Dialer

	// ownCPU is what reading the counters has cost.
	ownCPU time.Duration
}

// Totals returns running totals, to which reading them adds nothing.
func (m *Meter) Totals(ctx context.Context) (map[target.Total]float64, error) {
	trips, cpu := m.Dialer.trips.Load(), cpuTime()
	counters := map[target.Total]float64{roundTrips: float64(trips), clientCPU: (cpu - m.ownCPU).Seconds()}
	defer func() {
		m.Dialer.trips.Store(trips)
		m.ownCPU += cpuTime() - cpu
	}()

	// A session keeps its counts to itself for up to ten seconds, unless told to
	// publish them when it is next idle. The last connection's reading sees all.
	err := m.Pool.EachConn(ctx, func(query Query) error {
		var version int
		var timed bool
		var method string
		err := query(`SELECT current_setting('server_version_num')::int, current_setting('track_wal_io_timing')::bool,
			current_setting('wal_sync_method') FROM pg_stat_force_next_flush()`, &version, &timed, &method)
		if err != nil || results.SyncsAsItWrites(method) {
			return err
		}
		sql := syncsSince18
		if version < firstWithIOStats {
			sql = syncsBefore18
		}
		var syncs int64
		var milliseconds float64
		err = query(sql, &syncs, &milliseconds)
		counters[walSyncs] = float64(syncs)
		if timed {
			counters[walSyncTime] = milliseconds / 1000
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the WAL statistics: %w", err)
	}
	return counters, nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
