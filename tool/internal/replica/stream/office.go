package stream

import (
	"context"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
)

// parallelPuts keeps the backlogs of many databases from crowding out the renewal of the lease.
const parallelPuts = 32

// Office is what all streams of a primary upload through. Under --single it may open after they have started.
type Office struct {
	opened   chan struct{}
	putting  chan struct{} // has an element for each upload in progress
	book     *catalog.Book
	uploaded func(f history.File, local string)
}

// NewOffice returns one that is not open yet.
func NewOffice() *Office {
	return &Office{opened: make(chan struct{}), putting: make(chan struct{}, parallelPuts)}
}

// Open lets uploads begin. Each is reported, with its local file, before it counts.
func (o *Office) Open(book *catalog.Book, uploaded func(f history.File, local string)) {
	o.book, o.uploaded = book, uploaded
	close(o.opened)
}

// Book is nil until the office is open.
func (o *Office) Book() *catalog.Book {
	select {
	case <-o.opened:
		return o.book
	default:
		return nil
	}
}

// Await waits for the office to open.
func (o *Office) Await(ctx context.Context) (*catalog.Book, error) {
	select {
	case <-o.opened:
		return o.book, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
