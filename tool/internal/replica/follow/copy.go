package follow

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// copyFile takes pages through SQLite's sqlite_dbpage table, as sqlite3_rsync does:
// https://sqlite.org/dbpage.html. So each update is a transaction in WAL mode, which
// neither blocks readers nor shows them a part, and which a crash or a bad checksum undoes.
//
// Litestream's own follow mode writes over the file in place. That is not atomic,
// and it leaves readers with stale caches unless the first page happens to change.
type copyFile struct {
	path     string
	db       *sql.DB
	conn     *sql.Conn
	pageSize int
	version  int64 // changes when another connection commits
}

const restartWALBytes = 8 << 20

func openCopy(ctx context.Context, path string) (c *copyFile, err error) {
	c = &copyFile{path: path}
	if c.db, err = site.Connect(path, "rw"); err != nil {
		return nil, err
	}
	if c.conn, err = c.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, c.db.Close())
	}
	err = c.conn.QueryRowContext(ctx, `PRAGMA synchronous = normal; PRAGMA wal_autocheckpoint = 0;
		PRAGMA busy_timeout = 100; PRAGMA page_size`).Scan(&c.pageSize)
	if err == nil {
		_, err = c.tampered(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *copyFile) close() error {
	if c == nil {
		return nil
	}
	return errors.Join(c.conn.Close(), c.db.Close())
}

// tampered reports whether another process has committed since the last call.
func (c *copyFile) tampered(ctx context.Context) (bool, error) {
	before := c.version
	err := c.conn.QueryRowContext(ctx, "PRAGMA data_version").Scan(&c.version)
	return c.version != before, err
}

// emptyWAL reports whether no reader kept it from that.
func (c *copyFile) emptyWAL(ctx context.Context) bool {
	var busy, frames, copied int
	return c.conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &copied) == nil && busy == 0
}

// apply applies files, in order, as one transaction.
func (c *copyFile) apply(ctx context.Context, from store.Store, files []history.File, of history.Place) error {
	// By now readers have moved on to the last update, so all of the WAL can be copied.
	if wal, err := os.Stat(c.path + "-wal"); err == nil && wal.Size() > restartWALBytes {
		c.emptyWAL(ctx)
	}
	tx, err := c.conn.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	u := update{copyFile: c}
	if err := u.prepare(tx); err != nil {
		return err
	}
	if err := history.Apply(ctx, from, files, &u); err != nil {
		return err
	}
	// The first page goes last, since SQLite reloads the schema once it changes. NULL ends the file.
	if u.first != nil {
		markSchema(u.first, of)
		if _, err := tx.Exec("INSERT INTO sqlite_dbpage VALUES (1, ?), (?, NULL)", u.first, u.pages+1); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	// This connection's cache still describes the schema's pages as they were before they were overwritten.
	_, err = c.conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA shrink_memory")
	return err
}

// markSchema offsets the schema cookie, which two chains may share though their schemas differ.
// Readers would then keep their compiled statements. https://sqlite.org/fileformat.html#schema_cookie
func markSchema(first []byte, of history.Place) {
	offset := crc32.ChecksumIEEE(fmt.Append(nil, of.Identity, of.Chain)) >> 2
	binary.BigEndian.PutUint32(first[40:], binary.BigEndian.Uint32(first[40:])+offset)
}

type update struct {
	*copyFile
	write, writeIfNew *sql.Stmt
	first             []byte
	pages             uint32
}

func (u *update) prepare(tx *sql.Tx) (err error) {
	if u.write, err = tx.Prepare("INSERT INTO sqlite_dbpage VALUES (?1, ?2)"); err != nil {
		return err
	}
	u.writeIfNew, err = tx.Prepare("INSERT INTO sqlite_dbpage SELECT ?1, ?2 WHERE ?2 IS NOT (SELECT data FROM sqlite_dbpage WHERE pgno = ?1)")
	return err
}

func (u *update) Page(header ltx.Header, number uint32, page []byte) (err error) {
	switch {
	case len(page) != u.pageSize:
		err = fmt.Errorf("%w: its pages have %d bytes and the replica's %d; stop its readers and delete it", errLocal, u.pageSize, len(page))
	case number == 1:
		u.first = bytes.Clone(page)
	case header.IsSnapshot(): // most of it is there already
		_, err = u.writeIfNew.Exec(number, page)
	default:
		_, err = u.write.Exec(number, page)
	}
	return err
}

func (u *update) End(header ltx.Header) error {
	u.pages = header.Commit
	return nil
}
