package engine

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"

	"github.com/litepace/litepace/internal/value"
)

// FileURI keeps a path from being read as anything else: https://sqlite.org/uri.html
func FileURI(path, query string) string {
	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	return "file:" + escaped + "?" + query
}

// Query is the part of a URI that says how the database is opened.
func (c *Config) Query() string {
	switch {
	case c.Immutable:
		return "mode=ro&immutable=1"
	case c.ReadOnly:
		return "mode=ro"
	case c.Create:
		return "mode=rwc"
	default:
		return "mode=rw"
	}
}

// VacuumInto is [Conn.CopyTo] for a target that has been turned into a URI.
func VacuumInto(c Conn, uri string) error {
	stmt, _, err := c.Prepare("VACUUM INTO ?", nil)
	if err != nil {
		return err
	}
	err = stmt.Run(&value.Args{Values: []value.Value{value.String(uri)}})
	if failure, ok := errors.AsType[*Error](err); ok && failure.Fatal {
		return err
	}
	return cmp.Or(stmt.Close(), err)
}
