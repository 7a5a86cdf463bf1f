package pure

import (
	"context"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
)

// openHeap opens the connection. The driver reserves the whole heap at once, and cannot
// move it later. So where address space is short, the connection gets a smaller one.
func (c *conn) openHeap(ctx context.Context, uri string, want int64) (err error) {
	c.fullSpace = want
	for {
		if c.space = engine.Reserve(want); c.space == 0 {
			break
		}
		if !refused(func() { c.raw, err = sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, int64(c.space)), uri) }) {
			return c.translate(err)
		}
		if c.space <= engine.LeastSpace {
			break
		}
		want = max(int64(c.space)/16, engine.LeastSpace)
		c.space.Release()
	}
	return &engine.Error{Code: dberr.CantOpen, Message: "the process has no address space left for another connection; raise `ulimit -v`, or keep fewer databases open"}
}

// refused reports whether open panicked with an error of the system, as the driver does when it cannot reserve.
func refused(open func()) (is bool) {
	defer func() {
		cause := recover()
		if _, is = cause.(interface{ Temporary() bool }); cause != nil && !is {
			panic(cause)
		}
	}()
	open()
	return false
}

func (c *conn) Cramped() int64 {
	if int64(c.space) < c.fullSpace {
		return int64(c.space)
	}
	return 0
}
