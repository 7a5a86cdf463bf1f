//go:build e2e && unix

package drill

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"
)

func (w *world) walBytes(machine string) int64 {
	info, err := os.Stat(w.db(machine) + "-wal")
	if err != nil {
		return 0
	}
	return info.Size()
}

// flood writes as fast as the application can, and watches its WAL.
func (n *node) flood(machine string, writers int, length time.Duration) (rows, walPeak int64) {
	n.w.Helper()
	done := make(chan error)
	go func() {
		text, err := n.try("flood", fmt.Sprint(writers, int64(length)))
		if err == nil {
			rows, err = strconv.ParseInt(text, 10, 64)
		}
		done <- err
	}()
	for {
		select {
		case err := <-done:
			n.w.must(err)
			return rows, max(walPeak, n.w.walBytes(machine))
		case <-time.After(20 * time.Millisecond):
			walPeak = max(walPeak, n.w.walBytes(machine))
		}
	}
}

// The S3 server and the supervisor share the machine with the application, and their work counts against it.
func TestDrillCost(t *testing.T) {
	for _, writers := range size([]int{4}, []int{1, 50}) {
		t.Run(fmt.Sprint(writers, "_writers"), func(t *testing.T) {
			w := newS3World(t)
			megabytes := size(1, 1000)
			w.seed("off", megabytes)
			off, on := w.bare("off"), w.first(megabytes)
			rounds, length := size(1, 5), size(2*time.Second, 4*time.Second)
			var ratios []float64
			var rowsOn, rowsOff, walPeak int64
			for range rounds {
				without, _ := off.flood("off", writers, length)
				with, wal := on.flood("a", writers, length)
				on.commit()
				ratios = append(ratios, float64(with)/float64(without))
				rowsOn, rowsOff, walPeak = rowsOn+with, rowsOff+without, max(walPeak, wal)
			}
			on.kill()
			w.equal(w.restored("SELECT CAST(count(*) AS TEXT) FROM ballast"), int64(megabytes)*1000+rowsOn)
			if walPeak >= 64<<20 {
				w.Errorf("the WAL grew to %d MiB", walPeak>>20)
			}
			seconds, ratio := int64(rounds)*int64(length.Seconds()), float64(rowsOn)/float64(rowsOff)
			w.figure("%d writes/s on, %d off: %.2f× (rounds %.2f to %.2f); the WAL at most %d MiB",
				rowsOn/seconds, rowsOff/seconds, ratio, slices.Min(ratios), slices.Max(ratios), walPeak>>20)
			w.target(ratio >= 0.9, "0.9× the write throughput")
		})
	}
}
