package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

const (
	// maxWALBytes is what the library keeps to, and 16 times where SQLite checkpoints by default.
	maxWALBytes    = 64 << 20
	minFreeBytes   = 256 << 10
	minFreePercent = 20
)

func (e *exam) journalMode() error {
	// On a network file system, WAL mode is the greater evil.
	if !e.file.WALMode && e.file.Bytes > 0 && e.network == "" {
		e.add(Finding{
			Problem: "the database uses a rollback journal, not WAL mode",
			Remedy:  "A file that is only ever read can stay as it is.",
			SQL:     "PRAGMA journal_mode = WAL;",
		})
	}
	return nil
}

func (e *exam) oversizedWAL() error {
	if e.file.WALBytes > maxWALBytes {
		e.add(Finding{
			Problem: "the WAL has grown to " + size(e.file.WALBytes),
			Remedy: "End any long read first, or the checkpoint cannot finish. Never delete the -wal file: it holds commits. " +
				"If Litestream replicates the database, leave checkpoints to it.",
			SQL: "PRAGMA wal_checkpoint(TRUNCATE);",
		})
	}
	return nil
}

func (e *exam) networkFileSystem() error {
	if e.network == "" {
		return nil
	}
	f := Finding{
		Problem: fmt.Sprintf("the database is on a network file system (%s)", e.network),
		Remedy:  "Stop the application and move the database to a local disk.",
	}
	if e.file.WALMode {
		f.Remedy += " Until then, a rollback journal at least needs no shared memory."
		f.SQL = "PRAGMA journal_mode = DELETE;"
	}
	e.add(f)
	return nil
}

func (e *exam) freePages() error {
	free, freeErr := userdb.Integer(e.conn, "PRAGMA freelist_count")
	pages, pagesErr := userdb.Integer(e.conn, "PRAGMA page_count")
	pageBytes, sizeErr := userdb.Integer(e.conn, "PRAGMA page_size")
	if free*pageBytes >= minFreeBytes && free*100 >= pages*minFreePercent {
		f := Finding{
			Problem: fmt.Sprintf("%d%% of the file is free pages (%s)", free*100/pages, size(free*pageBytes)),
			Remedy: "VACUUM blocks writers, needs spare disk space of up to twice the database, " +
				"and may renumber the rowids of tables that have no INTEGER PRIMARY KEY.",
			SQL: "VACUUM;",
		}
		if slices.ContainsFunc(e.schema.Tables, func(t *schema.Table) bool { return t.RowID == nil && !t.WithoutRowID && len(t.Indexes) == 0 }) {
			f.Risk = "VACUUM renumbers the rowids of a table that has no key and no index"
		}
		e.add(f)
	}
	return cmp.Or(freeErr, pagesErr, sizeErr)
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
