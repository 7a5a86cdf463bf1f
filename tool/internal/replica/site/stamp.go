package site

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/superfly/ltx"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// StampFormat is the version of the table _litepace_term.
const StampFormat = 1

// Stamp is the one row of that table. It is inside the database, so it travels with every copy.
type Stamp struct {
	Replica    string // in a directory, followed by a slash and the history
	Term       int64
	Parent     int64
	ParentTXID ltx.TXID
	// Closed is set when capturing stops. Parent is then the term itself, and ParentTXID the transaction
	// that sets it. The first release left both as they were, and set it only once in a term.
	Closed bool
}

// ErrDamaged is a file that SQLite finds corrupt, or not a database.
var ErrDamaged = errors.New("not an intact SQLite database")

// Connect opens a database with Litestream's SQLite, on one connection. The mode is ro, rw or rwc.
func Connect(path, mode string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?_pragma=busy_timeout(5000)&mode="+mode)
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

func with(path, mode string, use func(*sql.DB) error) error {
	db, err := Connect(path, mode)
	if err != nil {
		return err
	}
	err = errors.Join(use(db), db.Close())
	if code := codeOf(err); code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

func codeOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

// Stamp returns the file's stamp, which is zero if it has none.
func (s *Site) Stamp(ctx context.Context) (stamp Stamp, err error) {
	err = with(s.Path, "ro", func(db *sql.DB) error {
		var format int
		err := db.QueryRowContext(ctx, "SELECT 1 FROM sqlite_schema WHERE name = '_litepace_term'").Scan(&format)
		if err == nil {
			err = db.QueryRowContext(ctx, "SELECT format FROM _litepace_term").Scan(&format)
		}
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return nil
		case err != nil:
			return err
		case format != StampFormat:
			return fmt.Errorf("its table _litepace_term has format %d, and this litepace knows only format %d; upgrade it", format, StampFormat)
		}
		return db.QueryRowContext(ctx, "SELECT replica, term, parent, parent_txid, closed FROM _litepace_term").
			Scan(&stamp.Replica, &stamp.Term, &stamp.Parent, &stamp.ParentTXID, &stamp.Closed)
	})
	return stamp, err
}

// Create makes an empty database, unless there is one.
func (s *Site) Create(ctx context.Context) error {
	if s.Size() > 0 {
		return nil
	}
	return with(s.Path, "rwc", func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, "PRAGMA journal_mode = wal")
		return err
	})
}

// Write stores the stamp in one transaction.
func (stamp Stamp) Write(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, `
		CREATE TABLE IF NOT EXISTS _litepace_term(id INTEGER PRIMARY KEY, format INTEGER,
			replica TEXT, term INTEGER, parent INTEGER, parent_txid INTEGER, closed INTEGER);
		REPLACE INTO _litepace_term VALUES (1, ?, ?, ?, ?, ?, ?)`,
		StampFormat, stamp.Replica, stamp.Term, stamp.Parent, int64(stamp.ParentTXID), stamp.Closed)
	return err
}

// Fold deletes a WAL that is empty, unless another process has it open, so that the file stands alone.
func (s *Site) Fold(ctx context.Context) error {
	if sizeOf(s.Path+"-wal") > 0 {
		return nil
	}
	return with(s.Path, "rw", func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, "SELECT count(*) FROM sqlite_schema") // the last connection to close does it
		return err
	})
}

// ErrUnchecked is a schema that cannot be checked without the application's own collations or functions.
var ErrUnchecked = errors.New("SQLite cannot check this schema outside its application")

// Check has SQLite check a file's structure and, if thorough, that its indexes agree with its tables.
func Check(ctx context.Context, path string, thorough bool) error {
	return checkAs(ctx, path, "rw", thorough)
}

func checkAs(ctx context.Context, path, mode string, thorough bool) error {
	return with(path, mode, func(db *sql.DB) error {
		err := ErrUnchecked
		if thorough {
			err = check(ctx, db, "integrity_check")
		}
		if errors.Is(err, ErrUnchecked) {
			err = check(ctx, db, "quick_check")
		}
		return err
	})
}

func check(ctx context.Context, db *sql.DB, pragma string) error {
	// A row that breaks a CHECK constraint is the application's business, and no damage.
	var verdict string
	err := db.QueryRowContext(ctx, "PRAGMA ignore_check_constraints = 1; PRAGMA "+pragma+"(1)").Scan(&verdict)
	switch {
	case codeOf(err) == sqlite3.SQLITE_ERROR:
		return fmt.Errorf("%w: %w", ErrUnchecked, err)
	case err == nil && verdict != "ok":
		return fmt.Errorf("%w: %s", ErrDamaged, strings.ReplaceAll(verdict, "\n", " "))
	}
	return err
}
