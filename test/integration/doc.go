// Package integration tests the library with the packages and SQLite builds that applications use beside it.
package integration

//go:generate go run github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1 generate --file sqlcgen/sqlc.yaml
