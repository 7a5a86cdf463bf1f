package conn

import (
	"strconv"

	"github.com/ncruces/go-sqlite3"
)

// mmapBytes is the most that the driver maps. Addresses of 32 bits are too scarce for it.
const mmapBytes = 1 << 30 * (strconv.IntSize / 64)

// mapAfterMisses is how many pages a reader reads before it maps the file. A page that stays in
// the cache is quicker to use than a mapped one, which SQLite parses at each visit. But a large
// table does not stay, and every commit empties the cache.
const mapAfterMisses = 4096

// mapIfWorthwhile is best effort, and leaves alone a size that OnConnect has set.
func (c *Conn) mapIfWorthwhile() {
	if !c.mayMap {
		return
	}
	if misses, _, _ := c.raw.Status(sqlite3.DBSTATUS_CACHE_MISS, false); misses >= mapAfterMisses {
		c.mayMap = false
		_, _ = c.pragma("mmap_size=" + strconv.Itoa(mmapBytes))
	}
}
