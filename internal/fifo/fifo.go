// Package fifo is a queue whose entries carry their own links, so that waiting
// allocates nothing and a cancelled waiter leaves in constant time.
package fifo

// Entry is a place in a [Queue]. It is in at most one queue at a time.
type Entry[T any] struct {
	Value      T
	prev, next *Entry[T]
	queued     bool
}

// Queue is empty as its zero value. It is not safe for concurrent use.
type Queue[T any] struct {
	head, tail *Entry[T]
}

// Front returns the entry that has waited longest, or nil.
func (q *Queue[T]) Front() *Entry[T] { return q.head }

// PushBack adds e behind every other entry.
func (q *Queue[T]) PushBack(e *Entry[T]) { q.insert(e, q.tail, nil) }

// PushFront adds e before every other entry.
func (q *Queue[T]) PushFront(e *Entry[T]) { q.insert(e, nil, q.head) }

func (q *Queue[T]) insert(e, prev, next *Entry[T]) {
	e.prev, e.next, e.queued = prev, next, true
	q.link(prev, e)
	q.link(e, next)
}

// Remove takes e out and reports whether it was still queued.
func (q *Queue[T]) Remove(e *Entry[T]) bool {
	if !e.queued {
		return false
	}
	q.link(e.prev, e.next)
	e.prev, e.next, e.queued = nil, nil, false
	return true
}

func (q *Queue[T]) link(before, after *Entry[T]) {
	if before == nil {
		q.head = after
	} else {
		before.next = after
	}
	if after == nil {
		q.tail = before
	} else {
		after.prev = before
	}
}
