package lease

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

func inCluster(t *testing.T, test func(c *cluster)) {
	synctest.Test(t, func(t *testing.T) { test(newCluster(t)) })
}

func (c *cluster) about(what string, got, want time.Duration) {
	c.Helper()
	if (got - want).Abs() > 300*time.Millisecond {
		c.Errorf("%s after %v, want about %v", what, got, want)
	}
}

func TestRenewedLeaseNeverComesFree(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, _ := c.machine()
		second, _ := c.machine()
		h, _ := c.acquire(first)
		for range 100 {
			if free, err := second.Look(c.Context()); free || err != nil || h.Err() != nil {
				c.Fatal(free, err, h.Err())
			}
			time.Sleep(leaseTime / 10)
		}
	})
}

func TestSilentHolderEndsBeforeItsSuccessorBegins(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, link := c.machine()
		second, _ := c.machine()
		second.Time = time.Second // the holder's lease time counts
		h, _ := c.acquire(first)
		link.set(always(fate{lostThere: true, silent: true}))
		began, ended := time.Now(), make(chan time.Duration, 1)
		go func() { <-h.Context().Done(); ended <- time.Since(began) }()
		_, waited := c.acquire(second)
		c.about("the successor began", waited, leaseTime)
		c.about("the holder ended", <-ended, leaseTime*9/10)
		if link.set(always(fate{})); !errors.Is(h.Confirm(c.Context()), ErrExpired) {
			c.Error("a lease that had ended was confirmed:", h.Err())
		}
	})
}

func TestReleasedLeaseIsFreeAtOnce(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, link := c.machine()
		second, _ := c.machine()
		h, _ := c.acquire(first)
		replies := 0
		link.set(func() fate { replies++; return fate{lostBack: replies == 1} })
		if err := h.Release(c.Context()); err != nil {
			c.Fatal(err)
		}
		next, waited := c.acquire(second)
		c.about("the successor began", waited, 0)
		if record := next.Record(); record.Last().Number != 2 {
			c.Error("its term is", record.Last().Number)
		}
	})
}

func TestRestartAtTheSameSiteDoesNotWait(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, _ := c.machine()
		h, _ := c.acquire(first)
		h.end(errReleased)
		again, _ := c.machine()
		again.Site = first.Site
		_, waited := c.acquire(again)
		c.about("the restart began", waited, 0)
	})
}

func TestLostRepliesDoNotCostTheLease(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, link := c.machine()
		h, _ := c.acquire(first)
		requests := 0
		link.set(func() fate { requests++; return fate{there: time.Millisecond, lostBack: requests%5 == 0} })
		if time.Sleep(10 * leaseTime); h.Err() != nil {
			c.Fatal(h.Err())
		}
	})
}

func TestOutageGivesTheOldPrimaryAHeadStart(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, _ := c.machine()
		second, _ := c.machine()
		h, _ := c.acquire(first)
		h.end(errReleased)
		if free, err := second.Look(c.Context()); free || err != nil {
			c.Fatal(free, err)
		}
		time.Sleep(3 * leaseTime)
		_, waited := c.acquire(second)
		c.about("the standby began", waited, leaseTime)
	})
}

func TestSingleOutlastsAnOutageButGivesWay(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, link := c.machine()
		second, _ := c.machine()
		first.Single = true
		h, _ := c.acquire(first)
		link.set(always(fate{there: time.Second, lostThere: true}))
		if time.Sleep(10 * leaseTime); h.Err() != nil {
			c.Fatal(h.Err())
		}
		c.acquire(second)
		link.set(always(fate{}))
		if err := h.Confirm(c.Context()); !errors.Is(err, ErrTaken) {
			c.Fatal(err)
		}
	})
}

func TestBadRecordsAreRefusedByName(t *testing.T) {
	for content, want := range map[string]string{
		`{"format": 99}`: "format 99",
		`{"format": 1, `: "damaged",
		`{"format": 1, "replica": "r", "terms": [{"number": 2}, {"number": 1}]}`: "out of order",
		`{"format": 1, "replica": "r", "terms": [{"number": 1, "ready": true}]}`: "incomplete",
		"": "lease.json is missing",
	} {
		inCluster(t, func(c *cluster) {
			if c.server.files = map[string]bool{store.TermsDir: true}; content != "" {
				c.server.versions = [][]byte{[]byte(content)}
			}
			candidate, _ := c.machine()
			if _, err := candidate.Look(c.Context()); !errors.Is(err, store.ErrUnusable) || !strings.Contains(err.Error(), want) {
				c.Errorf("%s: %v", content, err)
			}
		})
	}
}

// A standby may see a write, and start to count, long before its reply arrives.
func TestSlowReplyDoesNotLengthenTheLease(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, link := c.machine()
		second, _ := c.machine()
		h, _ := c.acquire(first)
		requests := 0
		link.set(func() fate { requests++; return fate{back: leaseTime * 3 / 10, lostThere: requests > 1} })
		if c.acquire(second); Now() < h.Deadline() {
			c.Errorf("the old application may run for another %v", time.Duration(h.Deadline()-Now()))
		}
	})
}

func TestIdleSingleRenewsRarelyAndStillKeepsAStandbyOut(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, _ := c.machine()
		second, _ := c.machine()
		first.Single = true
		c.acquire(first)
		for range 600 {
			if free, err := second.Look(c.Context()); free || err != nil {
				c.Fatal(free, err)
			}
			time.Sleep(time.Second)
		}
		if writes := c.server.writes(); writes > 23 {
			c.Errorf("%d writes in ten minutes", writes)
		}
	})
}

func TestConfirmsShareAWriteButNotOneThatHadBegun(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, link := c.machine()
		h, _ := c.acquire(first)
		link.set(always(fate{there: 100 * time.Millisecond}))
		var callers sync.WaitGroup
		for i := range 50 {
			callers.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				h.Amend(func(r *Record) { r.Last().Ready, r.Last().TXID = true, ltx.TXID(i+1) })
				err := h.Confirm(c.Context())
				content, _ := c.server.read()
				if record, _ := decode(content); err != nil || record.Last().TXID <= ltx.TXID(i) {
					c.Errorf("transaction %d is not stored: %v", i+1, err)
				}
			})
		}
		if callers.Wait(); c.server.writes() != 3 {
			c.Errorf("%d writes", c.server.writes())
		}
	})
}

func TestFaultShowsWellBeforeTheLeaseEnds(t *testing.T) {
	inCluster(t, func(c *cluster) {
		first, link := c.machine()
		h, _ := c.acquire(first)
		link.set(always(fate{lostThere: true, silent: true}))
		healthy := h.Fault()
		if time.Sleep(leaseTime / 3); healthy != nil || h.Fault() == nil || h.Err() != nil {
			c.Error(healthy, h.Fault(), h.Err())
		}
	})
}
