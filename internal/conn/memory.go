package conn

import (
	"math/bits"
	"strconv"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
)

// Unless the user sets CacheBytes, the page caches of a database have one bound, whatever the number
// of cores. Half of the readers' budget is for the reads that stay open beside those in slots.
const (
	writerCacheBytes  = 32 << 20
	readerBudgetBytes = 128 << 20
	mostReaderBytes   = 16 << 20
	leastReaderBytes  = 256 << 10 // also once the budget is used up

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

	heapLimit int // the heap is not looked at more closely while it is smaller
}

// firstCacheBytes leaves a reader's cache to grow in takeShare.
func (c *Conn) firstCacheBytes() int64 {
	switch {
	case c.db.CacheBytes > 0:
		return c.db.CacheBytes
	case c.role == Reader:
		c.share.cacheWanted = min(mostReaderBytes, readerBudgetBytes/2/int64(max(c.db.Readers, 1)))
		return leastReaderBytes
	default:
		return writerCacheBytes
	}
}

func cacheSetting(bytes int64) string { return strconv.FormatInt(-max(bytes>>10, 1), 10) } // negative means KiB

// mmapBytes is nearly the most that the driver maps: its allocator would round the
// whole 1 GiB up by 32 MiB. Addresses of 32 bits are too scarce for it.
const mmapBytes = 1023 << 20 * (strconv.IntSize / 64)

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
	if !s.mayMap || c.broken || c.status(sqlite3.DBSTATUS_CACHE_MISS) < mapAfterMisses {
		return
	}
	if c.db.CacheBytes == 0 {
		if s.mapping = takeFrom(&b.mappings, mappingReaders, 1); s.mapping == 0 {
			return
		}
	}
	s.mayMap = false
	_, _ = c.pragma("main.mmap_size=" + strconv.Itoa(mmapBytes))
}

func (c *Conn) returnShare() {
	c.db.budget.cacheBytes.Add(-c.share.cacheBytes)
	c.db.budget.mappings.Add(-c.share.mapping)
	c.share = share{}
}

func (c *Conn) status(counter sqlite3.DBStatus) int {
	n, _, _ := c.raw.Status(counter, false)
	return int(n)
}

// slackBytes is how much more than it needs a connection may keep.
const slackBytes = 8 << 20

// bloated reports whether some statement has left the heap much larger than the connection
// needs. Only closing gives that memory back.
func (c *Conn) bloated() bool {
	size := len(*c.heap.bytes)
	if size > c.share.heapLimit {
		stop := c.stop
		c.stop = nil
		c.share.heapLimit = c.neededBytes(size) + slackBytes
		c.stop = stop
	}
	return size > c.share.heapLimit
}

func (c *Conn) neededBytes(heapBytes int) int {
	used := c.status(sqlite3.DBSTATUS_CACHE_USED)
	others := c.status(sqlite3.DBSTATUS_SCHEMA_USED) + c.status(sqlite3.DBSTATUS_STMT_USED)
	cache := c.number("PRAGMA cache_size")
	if cache < 0 {
		cache = -cache << 10
	} else {
		cache = min(cache, heapBytes/c.pageSize) * c.pageSize
	}
	needed := stackBytes + (max(cache, used)+others)/100*115
	// A vector index keeps its model in memory that SQLite does not count.
	const modelBytes = 128 << 20
	needed += modelBytes * c.number("SELECT 1 FROM sqlite_schema WHERE rootpage = 0 AND sql LIKE '%using%vec1%' LIMIT 1")
	for i := 0; !c.broken && c.raw.DBName(i) != ""; i++ {
		// A mapping lies inside the heap, from when it is first used.
		if mapped := c.number("PRAGMA " + sqltext.Quote(c.raw.DBName(i)) + ".mmap_size"); mapped <= heapBytes {
			needed, heapBytes = needed+roundedUp(mapped+1), heapBytes-mapped
		}
	}
	return needed
}

// roundedUp is what the driver's allocator takes for a large block. It has 32 sizes for each power of two.
func roundedUp(bytes int) int {
	step := max(1<<bits.Len(uint(bytes))>>6, 1)
	return (bytes + step - 1) / step * step
}

// number returns the first cell of a query, or else 0.
func (c *Conn) number(query string) (n int) {
	if rows, _ := c.strings(query); len(rows) > 0 {
		n, _ = strconv.Atoi(rows[0][0])
	}
	return n
}
