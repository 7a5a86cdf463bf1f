package conn

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	"github.com/ncruces/go-sqlite3/ext/vec1"

	"github.com/litepace/litepace/internal/dberr"
)

// Open opens a connection, applies every setting and reads each back.
func (d *Database) Open(ctx context.Context, role Role, activity *Activity) (*Conn, error) {
	c := &Conn{db: d, role: role, activity: activity, cache: map[string]*Stmt{}, control: map[string]*sqlite3.Stmt{}}
	c.analyses = d.analyses.Load()
	c.Watch(ctx)
	err := c.open(ctx)
	if err == nil && role != Checkpointer {
		err = c.runOnConnect(ctx)
	}
	if err != nil {
		_ = c.Close() // err says more
		return nil, err
	}
	c.Watch(nil)
	return c, nil
}

func (c *Conn) open(ctx context.Context) (err error) {
	defer c.guard("", &err)
	uri, memory := c.db.uri(), c.db.MemoryBytes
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
	if err := c.applySettings(); err != nil {
		return err
	}
	if c.role == Checkpointer {
		return nil
	}
	if c.role == Writer {
		err = c.countChangesByUser()
	}
	return c.translate("", errors.Join(err,
		fts5.Register(c.raw), rtree.Register(c.raw), vec1.Register(c.raw),
		registerList(c.raw), c.raw.SetAuthorizer(c.authorize)))
}

func (c *Conn) applySettings() error {
	synchronous, foreignKeys := "1", "1"
	if c.db.FullSync {
		synchronous = "2"
	}
	if c.role == Maintainer {
		foreignKeys = "0"
	}
	busyMillis := (c.db.BusyTimeout + time.Millisecond - 1).Milliseconds()
	settings := [][2]string{
		{"busy_timeout", strconv.FormatInt(busyMillis, 10)},
		{"journal_mode", "wal"},
		{"synchronous", synchronous},
		{"foreign_keys", foreignKeys},
		{"temp_store", "2"},
		{"cache_size", strconv.FormatInt(-max(c.db.CacheBytes>>10, 1), 10)}, // negative means KiB
	}
	for _, setting := range settings {
		if setting[0] == "journal_mode" && c.db.Access != ReadWrite {
			continue
		}
		if err := c.set(setting[0], setting[1]); err != nil {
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
	return c.translate("", errors.Join(err, c.raw.WALAutoCheckpoint(0)))
}

func (c *Conn) setUpRole() error {
	switch {
	case c.db.Access == InMemory:
	case c.role == Reader:
		c.mayMap = mmapBytes > 0
		if mode, err := c.pragma("journal_mode"); err != nil {
			return err
		} else if mode == "wal" {
			c.index = mapWALIndex(c.raw.Filename("main").String() + "-shm")
		}
	case c.role == Writer:
		if readOnly, _ := c.raw.ReadOnly("main"); readOnly {
			return dberr.New(dberr.ReadOnly, "", "the file cannot be written; mend its permissions or use the ReadOnly mode")
		}
		// The hook replaces SQLite's own checkpoint, which would run inside COMMIT.
		c.raw.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
			c.walPages = pages
			return nil
		})
		file, err := c.raw.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
		c.wal, _ = file.(*walFile)
		return c.translate("", err)
	}
	return nil
}

// set changes a setting and reads it back.
func (c *Conn) set(name, want string) error {
	_, err := c.pragma(name + "=" + want)
	// Switching to WAL fails at once when others switch too, whatever the busy timeout.
	for deadline := time.Now().Add(c.db.BusyTimeout); errors.Is(err, dberr.ErrBusy) && time.Now().Before(deadline); {
		time.Sleep(rand.N(5 * time.Millisecond))
		_, err = c.pragma(name + "=" + want)
	}
	if err != nil {
		return err
	}
	got, err := c.pragma(name)
	if err == nil && got != want {
		return dberr.New(dberr.CantOpen, "", "PRAGMA %s is %s after being set to %s", name, got, want)
	}
	return err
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
	defer c.guard(query, &err)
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
