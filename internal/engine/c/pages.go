package c

// #include <stdlib.h>
// #include "bridge.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/litepace/litepace/internal/engine"
)

// sharedPages is the cache of pages.c.
type sharedPages struct {
	raw   *C.lp_pages
	space engine.Space
	index unsafe.Pointer
	users int
}

// SQLite maps a WAL index once for the whole process, so its address names the file.
var pagesByIndex = struct {
	sync.Mutex
	of map[unsafe.Pointer]*sharedPages
}{of: map[unsafe.Pointer]*sharedPages{}}

func (c *conn) SharePages(bytes int64, pageBytes int) {
	index := C.lp_wal_index(c.raw)
	if index == nil {
		return
	}
	pagesByIndex.Lock()
	defer pagesByIndex.Unlock()
	if c.pages = pagesByIndex.of[index]; c.pages == nil {
		space := engine.Reserve(bytes)
		c.pages = &sharedPages{raw: C.lp_pages_new(C.int64_t(space), C.int(pageBytes)), space: space, index: index}
		pagesByIndex.of[index] = c.pages
	}
	c.pages.users++
	C.lp_share_pages(c.raw, c.pages.raw, index)
}

// leavePages comes just before the connection closes, while the address still names its file.
func (c *conn) leavePages() {
	if c.pages == nil {
		return
	}
	pagesByIndex.Lock()
	defer pagesByIndex.Unlock()
	if c.pages.users--; c.pages.users == 0 {
		delete(pagesByIndex.of, c.pages.index)
		C.free(unsafe.Pointer(c.pages.raw))
		c.pages.space.Release()
	}
}
