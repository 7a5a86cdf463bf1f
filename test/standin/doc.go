// Package standin makes the same calls on mattn/go-sqlite3 and on package stdlib, and compares all that comes back.
package standin
