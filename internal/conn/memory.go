package conn

import (
	"cmp"
	"math"
	"strconv"
	"sync/atomic"
	"time"
)

// IdleLife is how long a connection stays open unused, or at most twice that.
const IdleLife = 5 * time.Second

// Unless the user sets CacheBytes, the page caches of a database have one bound, whatever the number
// of cores. Half of the readers' budget is for the reads that stay open beside those in slots.
const (
	writerCacheBytes  = 32 << 20
	readerBudgetBytes = 128 << 20
	mostReaderBytes   = 16 << 20
	leastReaderBytes  = 256 << 10 // also once the budget is used up
	plainCacheBytes   = 8 << 20   // outside the bound: their number is the user's
	sharedCacheBytes  = 64 << 20  // on an engine that maps nothing

	// The operating system counts a mapped page once for each mapping, as memory of the process.
	mappingReaders = 4
)

// budget is what the readers of a database have taken.
type budget struct{ cacheBytes, mappings atomic.Int64 }

// takeFrom adds up to want to taken, without passing limit, and returns how much.
func takeFrom(taken *atomic.Int64, limit, want int64) int64 {
	for {
		before := taken.Load()
		if got := min(want, limit-before); got == 0 || taken.CompareAndSwap(before, before+got) {
			return got
		}
	}
}

// share is a connection's part of the budget.
type share struct {
	cacheBytes, cacheWanted int64
	mapping                 int64
	mayMap                  bool // the file is not mapped yet
}

// firstCacheBytes leaves a reader's cache to grow in takeShare.
func (c *Conn) firstCacheBytes() int64 {
	most := cmp.Or(c.raw.Cramped()/16, math.MaxInt64) // each sort and journal may take as much again
	switch {
	case c.db.CacheBytes > 0:
		return min(most, c.db.CacheBytes)
	case c.role == Reader:
		c.share.cacheWanted = min(most, mostReaderBytes, readerBudgetBytes/2/int64(max(c.db.Readers, 1)))
		return leastReaderBytes
	case c.role == Plain:
		return min(most, plainCacheBytes)
	default:
		return min(most, writerCacheBytes)
	}
}

func cacheSetting(bytes int64) string { return strconv.FormatInt(-max(bytes>>10, 1), 10) } // negative means KiB

// mapAfterMisses is how many pages a reader reads before it maps the file. A page that stays in
// the cache is quicker to use than a mapped one, which SQLite parses at each visit. But a large
// table does not stay, and every commit empties the cache.
const mapAfterMisses = 4096

// takeShare is best effort, and leaves alone the sizes that OnConnect has set.
func (c *Conn) takeShare() {
	s, b := &c.share, &c.db.budget
	if s.cacheBytes < s.cacheWanted {
		if got := takeFrom(&b.cacheBytes, readerBudgetBytes, s.cacheWanted-s.cacheBytes); got > 0 {
			s.cacheBytes += got
			_, _ = c.pragma("cache_size=" + cacheSetting(max(s.cacheBytes, leastReaderBytes)))
		}
	}
	if !s.mayMap || c.broken || c.raw.CacheMisses() < mapAfterMisses {
		return
	}
	if c.db.CacheBytes == 0 {
		if s.mapping = takeFrom(&b.mappings, mappingReaders, 1); s.mapping == 0 {
			return
		}
	}
	s.mayMap = false
	_, _ = c.pragma("main.mmap_size=" + strconv.Itoa(c.db.Engine.MapBytes()))
}

func (c *Conn) returnShare() {
	c.db.budget.cacheBytes.Add(-c.share.cacheBytes)
	c.db.budget.mappings.Add(-c.share.mapping)
	c.share = share{}
}
