package stream

import (
	"context"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
)

// Office is what all streams of a primary upload through. Under --single it may open after they have started.
type Office struct {
	opened   chan struct{}
	book     *catalog.Book
	uploaded func(f history.File, local string)
}

// NewOffice returns one that is not open yet.
func NewOffice() *Office { return &Office{opened: make(chan struct{})} }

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
