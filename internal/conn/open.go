package conn

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
)

// Open opens a connection, applies every setting and reads each back.
func (d *Database) Open(ctx context.Context, role Role, activity *Activity) (*Conn, error) {
	return d.open(ctx, role, &d.Profile, activity)
}

func (d *Database) open(ctx context.Context, role Role, profile *Profile, activity *Activity) (*Conn, error) {
	if d.Moved() {
		return nil, dberr.New(dberr.CantOpen, "", "%s has been deleted or replaced while it was open", d.Path)
	}
	c := &Conn{db: d, role: role, profile: profile, activity: activity, stop: ctx, cache: map[string]*Stmt{}, control: map[string]engine.Stmt{}}
	c.analyses, c.layout.wanted = d.analyses.Load(), map[string]string{}
	d.connections.Add(1)
	var err error
	c.raw, err = d.Engine.Open(ctx, engine.Config{
		Location: engine.Location{Path: d.Path, Memory: d.memory},
		ReadOnly: c.readOnly(), Create: c.mayCreate(), Immutable: d.Access == Immutable, Bare: role == Checkpointer,
		BusyTimeout: profile.BusyTimeout, SpillTo: d.directory(), MemoryBytes: d.MemoryBytes, Stopped: c.stopped, Admit: c.admit,
	})
	if err != nil {
		c.forget()
		return nil, cmp.Or(ctx.Err(), c.translate("", err))
	}
	ready := false
	defer func() { // also when OnConnect panics
		if !ready {
			_ = c.Close() // the failure says more
		}
	}()
	err = c.setUp()
	if err == nil && role != Checkpointer {
		err = c.runOnConnect(ctx)
	}
	if err == nil && c.layout.open {
		if err = c.applyLayout(); err == nil {
			err = c.openFile()
		}
	}
	if err == nil && role != Checkpointer {
		err = c.applyPragmas()
	}
	if err == nil {
		err = c.findFiles()
	}
	if err != nil {
		return nil, err
	}
	d.exists.Store(true)
	c.Watch(nil)
	ready = true
	return c, nil
}

// Connections is how many are open.
func (d *Database) Connections() int { return int(d.connections.Load()) }

func (c *Conn) readOnly() bool {
	return c.role == Reader || c.db.Access == ReadOnly || c.db.Access == Immutable
}

func (c *Conn) mayCreate() bool { return !c.readOnly() && !c.db.exists.Load() }

func (c *Conn) setUp() error {
	if err := c.applySettings(); err != nil {
		return err
	}
	if c.role == Maintainer {
		c.watchChanges()
	}
	if c.role == Writer || c.role == Plain {
		if err := c.countChangesByUser(); err != nil {
			return err
		}
	}
	for _, p := range c.profile.Pragmas {
		if c.mayCreate() && shapesFile(p.Name) {
			c.layout.wanted[p.Name] = p.Value
		}
	}
	if c.mayCreate() && (c.profile.OnConnect != nil || len(c.layout.wanted) > 0) {
		pages, err := c.pragma("page_count")
		if c.layout.open = pages == "0"; c.layout.open || err != nil {
			return err
		}
	}
	return c.openFile()
}

func (c *Conn) openFile() error {
	if c.db.Access == ReadWrite {
		if err := c.set("journal_mode", "wal"); err != nil {
			return err
		}
	}
	// Reading the schema proves that this is a database, and opens its WAL.
	if _, err := c.Inspect(readSchema); err != nil {
		return err
	}
	size, err := c.pragma("page_size")
	if err != nil {
		return err
	}
	if c.pageSize, err = strconv.Atoi(size); err != nil {
		return err
	}
	if !c.readOnly() && c.role != Checkpointer && !c.raw.Writable() {
		return dberr.New(dberr.ReadOnly, "", "the file cannot be written; mend its permissions or use the ReadOnly mode")
	}
	c.share.mayMap = c.role == Reader && c.db.Access != InMemory && c.db.Engine.MapBytes() > 0 && c.raw.Cramped() == 0
	// That also keeps the WAL if the supervisor dies first. Its successor needs it to tell this file from an old copy.
	return c.translate("", c.raw.Set(engine.NoCheckpointOnClose, c.db.Supervised))
}

// findFiles comes after OnConnect, which may attach some.
func (c *Conn) findFiles() error {
	databases, err := c.Inspect("PRAGMA database_list")
	if err != nil {
		return err
	}
	if !c.db.exists.Load() {
		c.db.walPath = databases[0][2] + "-wal"
		if c.db.Access == ReadWrite || c.db.Lax && c.db.Access != InMemory {
			c.db.file, _ = os.Stat(c.db.Path) // without it, the name is trusted
		}
	}
	c.attached = slices.ContainsFunc(databases[1:], func(row []string) bool { return row[1] != "temp" })
	for _, row := range databases[1:] {
		if row[2] == "" {
			continue
		}
		held, err := claimFile(row[2], c.db.Engine.Name())
		if err != nil {
			return err
		}
		c.claims = append(c.claims, held)
	}
	if mode, err := c.pragma("journal_mode"); err != nil || mode != "wal" {
		return err
	}
	if err := c.raw.FindWAL(); err != nil {
		return c.translate("", err)
	}
	if c.role == Reader {
		c.index = (*Version)(c.raw.WALIndex())
		c.raw.SharePages(min(cmp.Or(c.db.CacheBytes, sharedCacheBytes), sharedCacheBytes), c.pageSize)
	}
	return nil
}

func (c *Conn) runOnConnect(ctx context.Context) (err error) {
	if c.profile.OnConnect == nil {
		return nil
	}
	// A commit across files is not atomic in WAL mode, so attached files are read-only.
	if err := c.raw.Set(engine.AttachForWriting, false); err != nil {
		return c.translate("", err)
	}
	err = c.profile.OnConnect(ctx, c)
	if err != nil {
		return dberr.New(dberr.CodeOf(err), "", "OnConnect: %w", err)
	}
	if c.broken || c.InTransaction() {
		return dberr.New(dberr.Misuse, "", "OnConnect left a transaction open or the connection broken")
	}
	if err := c.raw.Set(engine.AttachForWriting, true); err != nil { // VACUUM attaches its copy
		return c.translate("", err)
	}
	if c.role == Maintainer {
		return c.set("foreign_keys", "0")
	}
	return nil
}
