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
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/site"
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

const (
	restartWALBytes = 8 << 20
	stallTimeout    = 30 * time.Second
)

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

// apply applies files, in order, as one transaction.
func (c *copyFile) apply(ctx context.Context, index *history.Index, files []*ltx.FileInfo, of lineage) error {
	// By now readers have moved on to the last update, so all of the WAL can be copied.
	if wal, err := os.Stat(c.path + "-wal"); err == nil && wal.Size() > restartWALBytes {
		if _, err := c.conn.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)"); err != nil {
			return err
		}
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
	var last ltx.Header
	for _, file := range files {
		if last, err = u.read(ctx, index, file); err != nil {
			return err
		}
	}
	// The first page goes last, since SQLite reloads the schema once it changes. NULL ends the file.
	if u.first != nil {
		markSchema(u.first, of)
		if _, err := tx.Exec("INSERT INTO sqlite_dbpage VALUES (1, ?), (?, NULL)", u.first, last.Commit+1); err != nil {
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

// markSchema offsets the schema cookie, which two lineages may share though their schemas differ.
// Readers would then keep their compiled statements. https://sqlite.org/fileformat.html#schema_cookie
func markSchema(first []byte, of lineage) {
	offset := crc32.ChecksumIEEE(fmt.Append(nil, of.replica, of.term)) >> 2
	binary.BigEndian.PutUint32(first[40:], binary.BigEndian.Uint32(first[40:])+offset)
}

type update struct {
	*copyFile
	write, writeIfNew *sql.Stmt
	first             []byte
}

func (u *update) prepare(tx *sql.Tx) (err error) {
	if u.write, err = tx.Prepare("INSERT INTO sqlite_dbpage VALUES (?1, ?2)"); err != nil {
		return err
	}
	u.writeIfNew, err = tx.Prepare("INSERT INTO sqlite_dbpage SELECT ?1, ?2 WHERE ?2 IS NOT (SELECT data FROM sqlite_dbpage WHERE pgno = ?1)")
	return err
}

func (u *update) read(ctx context.Context, index *history.Index, file *ltx.FileInfo) (ltx.Header, error) {
	write := u.write
	if file.Level == litestream.SnapshotLevel { // most of it is there already
		write = u.writeIfNew
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(stallTimeout, cancel)
	defer stalled.Stop()
	return index.Read(ctx, file, func(number uint32, page []byte) (err error) {
		stalled.Reset(stallTimeout)
		switch {
		case len(page) != u.pageSize:
			err = fmt.Errorf("%w: its pages have %d bytes and the replica's %d; stop its readers and delete it", errLocal, u.pageSize, len(page))
		case number == 1:
			u.first = bytes.Clone(page)
		default:
			_, err = write.Exec(number, page)
		}
		return err
	})
}
