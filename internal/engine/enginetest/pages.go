package enginetest

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/litepace/litepace/internal/engine"
)

// Sharing returns a reader of the file that shares pages, and has hardly a cache of its own.
func Sharing(t *testing.T, e engine.Engine, config engine.Config, bytes int64) *Conn {
	config.ReadOnly, config.Create = true, false
	c := Open(t, e, config)
	c.Run("PRAGMA cache_size = 1; SELECT count(*) FROM sqlite_schema")
	must(t, c.FindWAL())
	c.SharePages(bytes, 4096)
	return c
}

// Each commit changes one page and the total, so a stale page shows in any snapshot's sum.
// Checkpoints come often, and so the same counts of frames come again under new salts.
func testSharedPages(t *testing.T, e engine.Engine) {
	const rows, check = 30, "SELECT sum(a) - (SELECT n FROM total) FROM t"
	for _, bytes := range []int64{1 << 20, 40 << 10} {
		config := NewFile(t)
		writer := Open(t, e, config)
		writer.Run(fmt.Sprintf(newWAL+`; PRAGMA synchronous = 0; ALTER TABLE t ADD pad; CREATE TABLE total AS SELECT 0 n;
			INSERT INTO t SELECT 0, zeroblob(3000) FROM generate_series(1, %d)`, rows))
		var done atomic.Bool
		var readers sync.WaitGroup
		stop := func() { done.Store(true); readers.Wait() }
		for range 2 {
			c := Sharing(t, e, config, bytes)
			readers.Go(func() {
				for !done.Load() {
					if got, err := c.Try(check); got != "0" {
						t.Errorf("a snapshot is off by %q: %v", got, err)
						return
					}
				}
			})
		}
		follower, random := Sharing(t, e, config, bytes), rand.New(rand.NewPCG(1, uint64(bytes)))
		t.Cleanup(stop)
		for commits := 1; commits <= 600; commits++ {
			writer.Run(fmt.Sprintf("BEGIN IMMEDIATE; UPDATE t SET a = a + 1 WHERE rowid = %d; UPDATE total SET n = n + 1; COMMIT", 1+random.IntN(rows)))
			if commits == 300 { // they keep most checkpoints from finishing
				stop()
			}
			if modes := []engine.CheckpointMode{engine.Passive, engine.Restart, engine.Truncate}; random.IntN(2) == 0 {
				_, _, _ = writer.Checkpoint(modes[random.IntN(len(modes))], 0) // readers may be in its way
				writer.Run("PRAGMA busy_timeout = 30000")
			}
			if random.IntN(2) == 0 {
				equal(t, follower.Run("SELECT sum(a) FROM t"), fmt.Sprint(commits))
			}
		}
	}
}
