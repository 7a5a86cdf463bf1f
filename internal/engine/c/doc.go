// Package c is the engine that runs on the SQLite which mattn/go-sqlite3 compiles.
// It links to that code, and calls it through a layer of its own that needs few calls into C.
package c
