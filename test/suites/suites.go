package main

// A suite is somebody else's tests, which open their databases with the driver name "sqlite3".
type suite struct {
	name     string
	module   string   // with its version
	packages []string // folders in the module
	// swaps are pairs of texts. They put mattn in place of another driver, which gives us a baseline.
	swaps []string
	// ownTypes matches the source of tests that are about mattn's Go types, and so never reach another driver.
	ownTypes string
	// unrelated is a file of tests that never reach the driver, and are slow or depend on the clock.
	unrelated string
	needsC    bool // for FTS4
	// differ names the tests that pass only on mattn. docs/migrating.md has their reasons.
	differ, differWithoutC []string
}

var suites = []suite{
	{
		name: "mattn", module: "github.com/mattn/go-sqlite3@v1.14.53", packages: []string{"."},
		ownTypes: `SQLite(Driver|Conn|Stmt|Rows)|\(Error\)|[ (]Version\(\)|callback[A-Z]|CryptEncoder`,
		differ:   []string{"TestOpenWithVFS"}, differWithoutC: []string{"TestFTS3", "TestFTS4"},
	},
	{name: "gorm", module: "gorm.io/gorm/tests@1d6ce99528060be18a42be09aca8d39efcb47f28", packages: []string{"."}, unrelated: "lru_test.go"},
	{name: "migrate", module: "github.com/golang-migrate/migrate/v4@v4.20.1", packages: []string{"database/sqlite3"}},
	{
		name: "goose", module: "github.com/pressly/goose/v3@v3.29.0", packages: []string{".", "tests/gomigrations/success", "tests/gomigrations/error"},
		swaps:     []string{`_ "modernc.org/sqlite"`, `_ "github.com/mattn/go-sqlite3"`, `sql.Open("sqlite",`, `sql.Open("sqlite3",`},
		unrelated: "goose_cli_test.go",
	},
	{name: "yarr", module: "github.com/nkanaev/yarr@1052735535ce962b0ee14b9ce93e4298f88371af", packages: []string{"src/storage"}, needsC: true},
	{name: "ntfy", module: "heckel.io/ntfy/v2@v2.13.0", packages: []string{"user"}},
}
