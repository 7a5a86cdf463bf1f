// Package doctor examines a database without changing it, and says how to mend
// what it finds. docs/doctor.md describes each check.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/tool/internal/advise/needs"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Options choose what to examine.
type Options struct {
	// Checks names the checks to run. The default is all.
	Checks []string
	// Statements have their query plans examined.
	Statements []Statement
}

// Statement is SQL that the application runs.
type Statement struct {
	// Origin says where it is from, such as a file, a line and an operation.
	Origin string
	SQL    string
}

// Examine checks the database at path. Damage is a finding; an error means that
// the file could not be examined.
func Examine(ctx context.Context, path string, options Options) (*Report, error) {
	for _, name := range options.Checks {
		if !slices.Contains(Checks(), name) {
			return nil, fmt.Errorf("there is no check %q; choose from %s", name, strings.Join(Checks(), ", "))
		}
	}
	var e *exam
	start := func(c *sqlite3.Conn, file userdb.File) {
		e = &exam{
			Options: options, conn: c, file: file, network: conn.NetworkFileSystem(file.Path),
			profiles: map[*schema.Table]*profile{}, proposed: map[*schema.Table][]*schema.Index{},
			Report: Report{FormatVersion: FormatVersion, Database: path, Bytes: file.Bytes, Findings: []Finding{}, Skipped: []string{}},
		}
	}
	start(nil, userdb.File{})
	err := userdb.Read(ctx, path, func(c *sqlite3.Conn, file userdb.File) error {
		start(c, file)
		return e.run()
	})
	if isCorruption(err) {
		e.check = checks[0]
		e.add(Finding{Problem: "SQLite cannot read the file: " + userdb.Message(err), Remedy: salvage})
		e.skipRest()
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &e.Report, nil
}

// NOTADB counts, since userdb has seen a database's first bytes by then.
func isCorruption(err error) bool {
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB)
}

// exam is one examination in progress.
type exam struct {
	Options
	Report
	conn    *sqlite3.Conn
	file    userdb.File
	network string // the kind of network file system, if any
	schema  *schema.Schema
	check   check // the one that is running

	profiles map[*schema.Table]*profile
	proposed map[*schema.Table][]*schema.Index
	plans    []*plan

	uses       []needs.Use
	usesLoaded bool
}

func (e *exam) run() (err error) {
	if e.schema, err = schema.Load(e.conn); err != nil {
		return err
	}
	e.Tables = len(e.schema.Tables)
	for _, e.check = range checks {
		if len(e.Checks) > 0 && !slices.Contains(e.Checks, e.check.name) {
			continue
		}
		if err := e.check.run(e); err != nil {
			return err
		}
		if e.check.name == missingModule {
			e.Engines = e.engines()
		}
		if e.check.name == corruption && e.Damaged() {
			e.skipRest()
			break
		}
	}
	return nil
}

func (e *exam) add(f Finding) {
	f.Check, f.Severity, f.Consequence = e.check.name, cmp.Or(f.Severity, e.check.severity), e.check.consequence
	e.Findings = append(e.Findings, f)
}

func (e *exam) skip(format string, args ...any) {
	e.Skipped = append(e.Skipped, fmt.Sprintf(format, args...))
}

func (e *exam) skipRest() {
	e.skip("the other checks, whose answers cannot be trusted until the corruption is mended")
}

// tolerate notes and drops an error that comes from a function, collation or
// module which only the application has.
func (e *exam) tolerate(what string, err error) error {
	if !errors.Is(err, sqlite3.ERROR) {
		return err
	}
	e.skip("%s: %s", what, userdb.Message(err))
	return nil
}

// eachTable visits every table, also after one could not be checked.
func (e *exam) eachTable(visit func(*schema.Table) error) error {
	for _, t := range e.schema.Tables {
		if err := e.tolerate(e.check.name+" in "+quote(t.Name), visit(t)); err != nil {
			return err
		}
	}
	return nil
}

func quote(name string) string { return schema.Quote(name) }

func qualified(t *schema.Table, c *schema.Column) string { return quote(t.Name) + "." + quote(c.Name) }

func lines(statements ...string) string { return strings.Join(statements, "\n") }

// withoutForeignKeys makes one transaction of statements that break foreign keys on the way.
func withoutForeignKeys(statements ...string) string {
	return lines("PRAGMA foreign_keys = OFF;", "BEGIN IMMEDIATE;", lines(statements...), "COMMIT;", "PRAGMA foreign_keys = ON;")
}
