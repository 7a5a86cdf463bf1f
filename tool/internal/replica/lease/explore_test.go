package lease

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfly/ltx"
)

var seeds = flag.Uint64("seeds", 24, "how many interleavings of requests to explore")

// office is the time in which one primary's application could run.
type office struct {
	term      int64
	from, to  Instant
	confirmed ltx.TXID
}

// serve behaves as a supervisor does, and lets its application run as long as the guard would.
func serve(ctx context.Context, h *Holder, random *rand.Rand) office {
	record := h.Record()
	o := office{term: record.Last().Number, from: Now()}
	stay, cancel := context.WithTimeout(ctx, time.Duration(random.Int64N(int64(4*leaseTime))))
	defer cancel()
	for txid := ltx.TXID(1); h.Err() == nil && Sleep(stay, time.Duration(random.Int64N(int64(leaseTime/3)))); txid++ {
		h.Amend(func(r *Record) { r.Last().Ready, r.Last().TXID = true, txid })
		if h.Confirm(stay) == nil {
			o.confirmed = txid
		}
	}
	if o.to = Now(); h.Err() == nil && random.IntN(2) == 0 {
		_ = h.Release(ctx)
		return o
	}
	h.end(errReleased) // the supervisor hangs, or has lost the lease
	o.to = h.Deadline()
	time.Sleep(time.Duration(o.to - Now())) // the guard keeps the site locked
	return o
}

func TestTwoPrimariesNeverServeAtOnce(t *testing.T) {
	terms := 0
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCluster(t)
				offices := explore(c, seed)
				checkOffices(c, offices)
				terms += len(offices)
			})
		})
	}
	if terms < 5*int(*seeds) {
		t.Errorf("only %d terms in %d runs, which explores too little", terms, *seeds)
	}
}

func explore(c *cluster, seed uint64) (offices []office) {
	ctx, cancel := context.WithTimeout(c.Context(), 30*leaseTime)
	defer cancel()
	var machines sync.WaitGroup
	var mu sync.Mutex
	for i := range uint64(3) {
		candidate, link := c.machine()
		link.set(weather(rand.New(rand.NewPCG(seed, i))))
		random := rand.New(rand.NewPCG(seed, 100+i))
		machines.Go(func() {
			for Sleep(ctx, time.Duration(random.Int64N(int64(leaseTime/10)))) {
				if free, _ := candidate.Look(ctx); !free {
					continue
				}
				if h, err := candidate.Take(ctx, false); err == nil {
					o := serve(ctx, h, random)
					mu.Lock()
					offices = append(offices, o)
					mu.Unlock()
				}
			}
		})
	}
	machines.Wait()
	c.inFlight.Wait()
	return offices
}

func checkOffices(c *cluster, offices []office) {
	slices.SortFunc(offices, func(a, b office) int { return int(a.from - b.from) })
	content, _ := c.server.read()
	record, err := decode(content)
	if err != nil {
		c.Fatal(err)
	}
	for i, o := range offices {
		if i > 0 && (offices[i-1].to > o.from || offices[i-1].term >= o.term) {
			c.Errorf("term %d began %v before term %d ended", o.term, time.Duration(offices[i-1].to-o.from), offices[i-1].term)
		}
		at := slices.IndexFunc(record.Terms, func(t Term) bool { return t.Number == o.term })
		if o.confirmed > 0 && (at < 0 || record.Terms[at].TXID < o.confirmed) {
			c.Errorf("term %d confirmed transaction %d, which the record lacks", o.term, o.confirmed)
		}
	}
	seen := map[string]bool{}
	for _, version := range c.server.versions {
		if seen[string(version)] {
			c.Fatalf("the record was twice\n%s", version)
		}
		seen[string(version)] = true
	}
}
