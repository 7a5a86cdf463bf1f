package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/litepace/litepace"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// openExample returns a database in memory with a schema.
func openExample(ctx context.Context, schema string) *litepace.DB {
	db, err := litepace.Open(ctx, ":memory:", litepace.Options{})
	check(err)
	_, err = db.Exec(ctx, schema)
	check(err)
	return db
}

func Example() {
	type User struct {
		ID     int64
		Name   string
		Joined time.Time
	}
	ctx := context.Background()
	db, err := litepace.Open(ctx, ":memory:", litepace.Options{}) // or a file, such as "app.db"
	check(err)
	defer db.Close()

	_, err = db.Exec(ctx, "CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT UNIQUE, joined TEXT) STRICT")
	check(err)
	result, err := db.Exec(ctx, "INSERT INTO users(name, joined) VALUES (?, ?)", "admin", time.Unix(0, 0))
	check(err)
	user, err := litepace.Get[User](ctx, db, "SELECT * FROM users WHERE id = ?", result.LastInsertID)
	check(err)
	fmt.Println(user)

	_, err = db.Exec(ctx, "INSERT INTO users(name) VALUES ('admin')")
	fmt.Println(errors.Is(err, litepace.ErrUnique))
	// Output:
	// {1 admin 1970-01-01 00:00:00 +0000 UTC}
	// true
}

func ExampleDB_Write() {
	ctx := context.Background()
	db := openExample(ctx, `CREATE TABLE accounts(id INTEGER PRIMARY KEY, cents INTEGER CHECK (cents >= 0));
		INSERT INTO accounts VALUES (1, 100), (2, 0)`)
	defer db.Close()

	for range 2 {
		err := db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			if _, err := tx.Exec(ctx, "UPDATE accounts SET cents = cents + 70 WHERE id = 2"); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, "UPDATE accounts SET cents = cents - 70 WHERE id = 1")
			return err
		})
		fmt.Println("overdrawn:", errors.Is(err, litepace.ErrConstraint))
	}
	fmt.Println(litepace.Select[int](ctx, db, "SELECT cents FROM accounts ORDER BY id"))
	// Output:
	// overdrawn: false
	// overdrawn: true
	// [30 70] <nil>
}

func ExampleInsertMany() {
	type Price struct {
		Item  string
		Cents int
	}
	ctx := context.Background()
	db := openExample(ctx, "CREATE TABLE prices(item TEXT PRIMARY KEY, cents INTEGER); INSERT INTO prices VALUES ('tea', 400)")
	defer db.Close()

	_, err := litepace.InsertMany(ctx, db, "prices", []Price{{"tea", 450}, {"milk", 120}, {"jam", 300}}, litepace.OnConflictUpdate())
	check(err)
	wanted := litepace.List([]string{"tea", "milk"})
	for price, err := range litepace.Each[Price](ctx, db, "SELECT * FROM prices WHERE item IN (?) ORDER BY item", wanted) {
		check(err)
		fmt.Println(price)
	}
	// Output:
	// {milk 120}
	// {tea 450}
}

func ExampleDB_Maintain() {
	ctx := context.Background()
	db := openExample(ctx, `
		CREATE TABLE teams(id INTEGER PRIMARY KEY, name TEXT);
		CREATE TABLE players(team INTEGER REFERENCES teams ON DELETE CASCADE);
		INSERT INTO teams VALUES (1, 'red');
		INSERT INTO players VALUES (1), (1)`)
	defer db.Close()

	check(db.Maintain(ctx, func(ctx context.Context, std *sql.DB) error {
		_, err := std.ExecContext(ctx, `
			CREATE TABLE new_teams(id INTEGER PRIMARY KEY, name TEXT NOT NULL) STRICT;
			INSERT INTO new_teams SELECT * FROM teams;
			DROP TABLE teams;
			ALTER TABLE new_teams RENAME TO teams`)
		return err
	}))
	fmt.Println(litepace.Get[int](ctx, db, "SELECT count(*) FROM players"))
	// Output: 2 <nil>
}

func Example_fullTextSearch() {
	ctx := context.Background()
	db := openExample(ctx, `CREATE VIRTUAL TABLE notes USING fts5(body, tokenize = porter);
		INSERT INTO notes VALUES ('writers share one commit'), ('readers keep their snapshots')`)
	defer db.Close()

	fmt.Println(litepace.Select[string](ctx, db,
		"SELECT highlight(notes, 0, '<', '>') FROM notes WHERE notes MATCH ? ORDER BY rank", "sharing"))
	// Output: [writers <share> one commit] <nil>
}

func Example_json() {
	type Profile struct {
		Theme string   `json:"theme"`
		Tags  []string `json:"tags"`
	}
	ctx := context.Background()
	db := openExample(ctx, "CREATE TABLE users(profile TEXT) STRICT; CREATE INDEX by_theme ON users(profile ->> 'theme')")
	defer db.Close()

	_, err := db.Exec(ctx, "INSERT INTO users VALUES (?)", litepace.JSON[Profile]{V: Profile{"dark", []string{"go"}}})
	check(err)
	profile, err := litepace.Get[litepace.JSON[Profile]](ctx, db,
		"SELECT json_insert(profile, '$.tags[#]', 'sql') FROM users WHERE profile ->> 'theme' = ?", "dark")
	check(err)
	fmt.Println(profile.V)
	// Output: {dark [go sql]}
}
