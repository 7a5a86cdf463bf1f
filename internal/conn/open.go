package conn

import (
	"context"
	"errors"
	"strconv"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	"github.com/ncruces/go-sqlite3/ext/vec1"

	"github.com/litepace/litepace/internal/dberr"
)

// Open opens a connection, applies every setting and reads each back.
func (d *Database) Open(ctx context.Context, role Role, activity *Activity) (*Conn, error) {
	c := &Conn{db: d, role: role, activity: activity, cache: map[string]*Stmt{}, control: map[string]*sqlite3.Stmt{}}
	c.analyses, c.vfsName, c.layout.wanted = d.analyses.Load(), d.registerVFS(), map[string]string{}
	ready := false
	defer func() { // also when OnConnect panics
		if !ready {
			_ = c.Close() // the failure says more
		}
	}()
	c.Watch(ctx)
	err := c.open(ctx)
	if err == nil && role != Checkpointer {
		err = c.runOnConnect(ctx)
	}
	if err == nil && c.layout.open {
		if err = c.applyLayout(); err == nil {
			err = c.openFile()
		}
	}
	if err != nil {
		return nil, err
	}
	c.Watch(nil)
	ready = true
	return c, nil
}

func (c *Conn) open(ctx context.Context) (err error) {
	defer c.guard(enter(), "", &err)
	uri, memory := c.db.uri(c.vfsName), c.db.MemoryBytes
	switch c.role {
	case Reader:
		uri, memory = uri+"&mode=ro", memory+mmapBytes
	case Maintainer, Checkpointer:
		uri += "&mode=rw"
	default:
	}
	if c.raw, err = sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, memory), uri); err != nil {
		return c.translate("", err)
	}
	c.raw.SetInterrupt(&interruptContext{context.Background(), c})
	if err := c.heap.attach(c.raw); err != nil {
		return c.translate("", err)
	}
	c.heap.enlargeStack()
	c.heap.disableStat4(c.raw)
	if err := c.applySettings(); err != nil {
		return err
	}
	// SQLite's own checkpoint would run inside COMMIT.
	if err := errors.Join(c.raw.WALAutoCheckpoint(0), c.addExtensions()); err != nil {
		return c.translate("", err)
	}
	if c.role == Writer && c.db.OnConnect != nil {
		pages, err := c.pragma("page_count")
		if c.layout.open = pages == "0"; c.layout.open || err != nil {
			return err
		}
	}
	return c.openFile()
}

func (c *Conn) addExtensions() (err error) {
	if c.role == Checkpointer {
		return nil
	}
	if c.role == Writer {
		err = c.countChangesByUser()
	}
	if c.role == Maintainer {
		c.changed = map[string]*TableChanges{}
		c.raw.PreUpdateHook(c.noteRow)
	}
	return errors.Join(err, fts5.Register(c.raw), rtree.Register(c.raw), vec1.Register(c.raw),
		registerList(c.raw), c.raw.SetAuthorizer(c.authorize))
}

func (c *Conn) openFile() (err error) {
	defer c.guard(enter(), "", &err)
	if c.db.Access == ReadWrite {
		if err := c.set("journal_mode", "wal"); err != nil {
			return err
		}
	}
	// Reading the schema proves that this is a database, and opens its WAL.
	if _, err := c.strings(readSchema); err != nil {
		return err
	}
	size, err := c.pragma("page_size")
	if err != nil {
		return err
	}
	if c.pageSize, err = strconv.Atoi(size); err != nil {
		return err
	}
	if err := c.leaveCheckpointsToSupervisor(); err != nil {
		return err
	}
	return c.setUpRole()
}

// leaveCheckpointsToSupervisor also keeps the WAL if the supervisor dies first. Its
// successor needs that to tell this file from an old copy.
func (c *Conn) leaveCheckpointsToSupervisor() error {
	if !c.db.Supervised {
		return nil
	}
	_, err := c.raw.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	return c.translate("", err)
}

func (c *Conn) setUpRole() error {
	switch {
	case c.db.Access == InMemory:
	case c.role == Reader:
		c.share.mayMap = mmapBytes > 0
		if mode, err := c.pragma("journal_mode"); err != nil {
			return err
		} else if mode == "wal" {
			c.index = mapWALIndex(c.raw.Filename("main").String() + "-shm")
		}
	case c.role == Writer || c.role == Maintainer:
		if readOnly, _ := c.raw.ReadOnly("main"); readOnly {
			return dberr.New(dberr.ReadOnly, "", "the file cannot be written; mend its permissions or use the ReadOnly mode")
		}
		file, err := c.raw.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
		c.wal, _ = file.(*walFile)
		return c.translate("", err)
	}
	return nil
}

func (c *Conn) runOnConnect(ctx context.Context) (err error) {
	if c.db.OnConnect == nil {
		return nil
	}
	// A commit across files is not atomic in WAL mode, so attached files are read-only.
	_, _ = c.raw.Config(sqlite3.DBCONFIG_ENABLE_ATTACH_WRITE, false)
	err = c.db.OnConnect(ctx, c)
	if err != nil {
		return dberr.New(dberr.CodeOf(err), "", "OnConnect: %w", err)
	}
	if c.broken || c.InTransaction() {
		return dberr.New(dberr.Misuse, "", "OnConnect left a transaction open or the connection broken")
	}
	_, _ = c.raw.Config(sqlite3.DBCONFIG_ENABLE_ATTACH_WRITE, true) // VACUUM attaches its copy
	c.attached = c.raw.DBName(2) != ""
	if c.role == Maintainer {
		return c.set("foreign_keys", "0")
	}
	return nil
}

func (c *Conn) pragma(text string) (string, error) {
	rows, err := c.strings("PRAGMA " + text)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

// strings runs one of our own statements, uncached and unchecked, and returns its rows as text.
func (c *Conn) strings(query string, args ...string) (rows [][]string, err error) {
	defer c.guard(enter(), query, &err)
	stmt, _, err := c.raw.Prepare(query)
	if err != nil {
		return nil, c.translate(query, err)
	}
	for i, arg := range args {
		err = errors.Join(err, stmt.BindText(i+1, arg))
	}
	for err == nil && stmt.Step() {
		row := make([]string, stmt.ColumnCount())
		for i := range row {
			row[i] = stmt.ColumnText(i)
		}
		rows = append(rows, row)
	}
	if err == nil {
		err = stmt.Err()
	}
	c.finalize(stmt)
	return rows, c.translate(query, err)
}
