// Package native is the C engine: all of Litepace, at the speed of SQLite compiled by a C compiler.
//
//	db, err := litepace.Open(ctx, "app.db", litepace.Options{Engine: native.Engine()})
//
// It runs on the SQLite that mattn/go-sqlite3 compiles, so it needs cgo, and a program that also has that
// driver holds one copy of SQLite. FTS5 and the math functions need the driver's build tags:
//
//	go build -tags sqlite_fts5,sqlite_math_functions
//
// Importing this package imports that driver, which registers the name "sqlite3" with database/sql.
// A program that registers another driver under that name panics at its start.
// It also turns off SQLite's process-wide memory statistics, and so its heap limits, for the driver too.
package native

import (
	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/engine/c"
)

// Engine returns the C engine, for [litepace.Options]. In a program built without cgo, Open says that it is missing.
func Engine() litepace.Engine { return engine.Seal(c.Engine{}) }
