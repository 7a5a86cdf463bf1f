package store

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/superfly/ltx"
)

// The directories of a replica.
const (
	TermsDir     = "terms"
	DatabasesDir = "databases"
	CatalogsDir  = "catalogs"
)

// File names an LTX file, which holds the pages that some transactions changed.
type File struct {
	History  string // empty in a replica of one database
	Term     int64
	Level    int
	Min, Max ltx.TXID
}

func (f File) String() string {
	return fmt.Sprintf("%s (term %d, level %d)", ltx.FormatFilename(f.Min, f.Max), f.Term, f.Level)
}

// HistoryDir holds all files of one database.
func HistoryDir(history string) string {
	if history == "" {
		return TermsDir
	}
	return path.Join(DatabasesDir, history, TermsDir)
}

// TermDir holds those that one term wrote.
func TermDir(history string, term int64) string {
	return fmt.Sprintf("%s/%08d", HistoryDir(history), term)
}

func (f File) key(levelFormat string) string {
	return path.Join(TermDir(f.History, f.Term), fmt.Sprintf(levelFormat, f.Level), ltx.FormatFilename(f.Min, f.Max))
}

// ParseKey is the reverse of [Store.Key].
func ParseKey(key string) (f File, ok bool) {
	parts := strings.Split(strings.Replace(key, "/ltx/", "/", 1), "/")
	if len(parts) == 6 && parts[0] == DatabasesDir {
		f.History, parts = parts[1], parts[2:]
	}
	if len(parts) != 4 || parts[0] != TermsDir {
		return f, false
	}
	var errs [3]error
	f.Term, errs[0] = strconv.ParseInt(parts[1], 10, 64)
	f.Level, errs[1] = strconv.Atoi(parts[2])
	f.Min, f.Max, errs[2] = ltx.ParseFilename(parts[3])
	return f, errs == [3]error{} && 0 < f.Min && f.Min <= f.Max
}
