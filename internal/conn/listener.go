package conn

import (
	"cmp"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/litepace/litepace/internal/sqltext"
)

// Listener hears of this process's commits before their callers do. Its methods must be quick.
type Listener interface {
	// Committing is called under the write lock, and [Listener.Committed] follows.
	Committing()
	// Committed is told what the transaction may have changed, and must not keep that.
	// If counted, it has added one to [Conn.CountCommits].
	Committed(changed Tables, counted bool)
	// MayHaveCommitted follows work whose tables were not noted.
	MayHaveCommitted()
}

// Listen replaces the database's listener. It may be nil.
func (d *Database) Listen(l Listener) {
	if l == nil {
		d.listener.Store(nil)
	} else {
		d.listener.Store(&l)
	}
}

// noteTargets is done with or without a listener, since one may come before the commit.
func (c *Conn) noteTargets(s *Stmt) {
	if !s.writes || c.role != Writer {
		return
	}
	c.written.All = c.written.All || !s.changes || s.targets.All
	for _, name := range s.targets.Names {
		c.written.add(name)
	}
}

// announceCommit comes just before COMMIT, and tellCommit after it.
func (c *Conn) announceCommit() (announced Listener) {
	l := c.db.listener.Load()
	if l == nil || c.role != Writer {
		return nil
	}
	c.takeWALExtent()
	(*l).Committing()
	return *l
}

func (c *Conn) tellCommit(announced Listener, err error) {
	if c.role != Writer {
		return
	}
	if announced != nil {
		announced.Committed(c.written, err == nil && c.takeWALExtent())
	} else {
		c.db.tellListener()
	}
	c.written = Tables{Names: c.written.Names[:0]}
}

func (d *Database) tellListener() {
	if l := d.listener.Load(); l != nil {
		(*l).MayHaveCommitted()
	}
}

// takeWALExtent reports whether the connection has written to the WAL since the previous call.
func (c *Conn) takeWALExtent() bool {
	if c.broken {
		return false
	}
	extent := c.raw.WALExtent()
	c.walExtent = max(c.walExtent, extent)
	return extent > 0
}

// CountCommits returns a number that each commit to the main database raises by one, whichever process
// makes it. It reports false without a WAL index. Unlike other methods, it may be called from any goroutine.
func (c *Conn) CountCommits() (count uint32, known bool) {
	if c.index == nil {
		return 0, false
	}
	const iChange, mxFrame = 2, 4
	header := (*[12]uint32)(unsafe.Pointer(c.index))
	// Recovery after a crash sets the count to 0, and may find one more commit.
	return cmp.Or(atomic.LoadUint32(&header[iChange]), -atomic.LoadUint32(&header[mxFrame])), true
}

// Files names the databases of the connection that others could change, "main" first if it is one of those.
func (c *Conn) Files() ([]string, error) {
	rows, err := c.Inspect("SELECT name FROM pragma_database_list WHERE name <> 'temp' ORDER BY seq")
	names := slices.Concat(rows...)
	if err == nil && (c.db.Access == InMemory || c.db.Access == Immutable) {
		names = names[1:]
	}
	return names, err
}

// DataVersion changes when another connection commits to one of [Conn.Files].
func (c *Conn) DataVersion(file string) (string, error) {
	return c.pragma(sqltext.Quote(file) + ".data_version")
}
