package indexes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/queryplan"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// lab is the copy of the data. Each candidate is built once, and is then shown to SQLite or
// hidden by its row in sqlite_schema. A hidden index stays true, since no change of rows is ever committed.
type lab struct {
	conn   *sqlite3.Conn
	timer  timer
	schema *schema.Schema
	// objects and bytes count the database's own, without the candidates.
	objects int
	bytes   int64

	built, shown []*candidate
}

type candidate struct {
	queryplan.Candidate
	// The rest is set once it is built.
	name        string
	root, bytes int64
	// unbuildable says that its expression fails on some row.
	unbuildable bool
}

const usedBytes = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"

func (l *lab) open() (err error) {
	err = l.conn.Exec(`PRAGMA locking_mode = exclusive; PRAGMA journal_mode = wal; PRAGMA synchronous = off;
		PRAGMA foreign_keys = on; PRAGMA cache_size = -262144`)
	if err == nil {
		l.schema, err = schema.Load(l.conn)
	}
	if err != nil {
		return err
	}
	l.objects = len(l.schema.Objects)
	l.bytes, err = userdb.Integer(l.conn, usedBytes)
	return cmp.Or(err, l.conn.Exec(userdb.DropSamples))
}

func (l *lab) analyze(name string) error {
	return l.conn.Exec("ANALYZE " + schema.Quote(name) + ";" + userdb.DropSamples)
}

func (l *lab) build(c *candidate) error {
	name := l.schema.ReserveIndexName(c.Table, c.Terms)
	before, err := userdb.Integer(l.conn, usedBytes)
	if err != nil {
		return err
	}
	if err := l.conn.Exec(c.create(name)); err != nil {
		return err
	}
	after, sizeErr := userdb.Integer(l.conn, usedBytes)
	root, rootErr := userdb.Integer(l.conn, "SELECT rootpage FROM sqlite_schema WHERE name = ?", name)
	c.name, c.root, c.bytes = name, root, after-before
	l.built, l.shown = append(l.built, c), append(slices.Clip(l.shown), c)
	return cmp.Or(sizeErr, rootErr, l.analyze(name))
}

func (c *candidate) create(name string) string {
	return c.Table.CreateIndex(&schema.Index{Name: name, Terms: c.Terms})
}

// show hides all other candidates. Their order counts, since it breaks the planner's ties.
func (l *lab) show(set []*candidate) error {
	if slices.Equal(set, l.shown) {
		return nil
	}
	var script strings.Builder
	for _, c := range l.shown {
		fmt.Fprintf(&script, "DELETE FROM sqlite_schema WHERE type = 'index' AND name = %s;", sqlite3.Quote(c.name))
	}
	for _, c := range set {
		fmt.Fprintf(&script, "INSERT INTO sqlite_schema VALUES ('index', %s, %s, %d, %s);",
			sqlite3.Quote(c.name), sqlite3.Quote(c.Table.Name), c.root, sqlite3.Quote(c.create(c.name)))
	}
	l.shown = set
	return l.conn.Exec("PRAGMA writable_schema = on; BEGIN;" + script.String() + "COMMIT; PRAGMA writable_schema = reset")
}
