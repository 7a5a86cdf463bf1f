package pure

import (
	"math/bits"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/sqltext"
)

// Trim cannot give anything back, since the heap never shrinks.
func (c *conn) Trim() bool {
	size := len(*c.heap.bytes)
	return size <= c.heapLimit || c.reckon(size) == nil && size <= c.heapLimit
}

// reckon works out how large the heap may be.
func (c *conn) reckon(heapBytes int) (err error) {
	defer c.guard(enter(), &err)
	defer func(stopped func() bool) { c.stopped = stopped }(c.stopped)
	c.stopped = nil

	used := c.status(sqlite3.DBSTATUS_CACHE_USED)
	others := c.status(sqlite3.DBSTATUS_SCHEMA_USED) + c.status(sqlite3.DBSTATUS_STMT_USED)
	cache := c.number("PRAGMA cache_size")
	if cache < 0 {
		cache = -cache << 10
	} else {
		pageSize := max(c.number("PRAGMA page_size"), 1)
		cache = min(cache, heapBytes/pageSize) * pageSize
	}
	needed := stackBytes + (max(cache, used)+others)/100*115
	// A vector index keeps its model in memory that SQLite does not count.
	const modelBytes = 128 << 20
	needed += modelBytes * c.number("SELECT 1 FROM sqlite_schema WHERE rootpage = 0 AND sql LIKE '%using%vec1%' LIMIT 1")
	for i := 0; c.raw.DBName(i) != ""; i++ {
		// A mapping lies inside the heap, from when it is first used.
		if mapped := c.number("PRAGMA " + sqltext.Quote(c.raw.DBName(i)) + ".mmap_size"); mapped <= heapBytes {
			needed, heapBytes = needed+roundedUp(mapped+1), heapBytes-mapped
		}
	}
	c.heapLimit = needed + engine.SlackBytes
	return nil
}

// roundedUp is what the driver's allocator takes for a large block. It has 32 sizes for each power of two.
func roundedUp(bytes int) int {
	step := max(1<<bits.Len(uint(bytes))>>6, 1)
	return (bytes + step - 1) / step * step
}

// number returns the first cell of a query, or else 0.
func (c *conn) number(query string) (n int) {
	stmt, _, err := c.raw.Prepare(query)
	if err != nil {
		return 0
	}
	if stmt.Step() {
		n = stmt.ColumnInt(0)
	}
	_ = stmt.Close() // it repeats what the step reported
	return n
}
