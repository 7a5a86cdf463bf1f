package standin

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const schema = `
	CREATE TABLE things(id INTEGER PRIMARY KEY, n INT UNIQUE, r REAL, s VARCHAR(20), b BLOB, flag BOOLEAN,
		day DATE, at DATETIME, stamp timestamp, amount DECIMAL(9,2), untyped);
	CREATE TABLE parts(id INTEGER PRIMARY KEY AUTOINCREMENT, thing REFERENCES things ON DELETE CASCADE, n NOT NULL CHECK (n != 3));
	CREATE TRIGGER guard BEFORE INSERT ON parts WHEN new.n = 7 BEGIN SELECT RAISE(ABORT, 'no sevens'); END`

var columns = strings.Fields("n r s b flag day at stamp amount untyped")

type way string

const (
	viaExec          way = "Exec"
	viaQuery         way = "Query"
	viaFirstRow      way = "the first row of"
	viaPreparedExec  way = "prepared Exec"
	viaPreparedQuery way = "prepared Query"
	viaCommit        way = "Begin or Commit"
	viaRollback      way = "Begin or Rollback"
)

type call struct {
	how   way
	query string
	args  []any
}

func (c call) String() string { return fmt.Sprintf("%s %q %#v", c.how, c.query, c.args) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomSource(random *rand.Rand) string {
	keys := []string{"_journal_mode=WAL"}
	for _, spellings := range []string{
		"_fk=1 _foreign_keys=on _fk=false", "_loc=auto _loc=UTC _loc=Asia/Tokyo", "_txlock=immediate _txlock=exclusive _txlock=deferred",
		"_busy_timeout=1234 _timeout=50", "_sync=FULL _synchronous=0 _sync=NORMAL", "_cslike=1", "_rt=yes", "_cache_size=-4000",
		"_ignore_check_constraints=1", "_secure_delete=fast", "_mutex=no", "mode=rwc", "unrelated=1",
	} {
		if random.IntN(4) == 0 {
			keys = append(keys, pick(random, strings.Fields(spellings)...))
		}
	}
	return pick(random, "PATH", "PATH", "file:PATH", "file://PATH", ":memory:") + "?" + strings.Join(keys, "&")
}

type (
	label string
	level uint8
)

var (
	noon   = time.Date(2024, 2, 29, 12, 30, 45, 123456000, time.UTC)
	values = []any{
		nil, 0, 1, -1, 3, 7, int8(5), uint32(9), level(2), int64(math.MinInt64), uint64(math.MaxUint64), 1700000000, 1700000000123,
		0.5, float32(0.25), math.NaN(), math.Inf(1), true, false,
		"", "text", "nul\x00inside", "\xff\xfe", "Ünï", "12", label("named"), "2024-02-29", "2024-02-29T12:30:45Z", "2024-02-29 12:30:45.5+03:00", "12:30",
		[]byte(nil), []byte{}, []byte{0, 1, 255}, json.RawMessage(`{"a":1}`),
		noon, time.Time{}, time.Date(2024, 3, 1, 0, 0, 0, 0, time.FixedZone("", 3*3600)), &noon, (*int)(nil),
		sql.NullString{String: "valid", Valid: true}, sql.NullInt64{}, sql.NullTime{Time: noon, Valid: true}, struct{}{}, []int{1},
	}
)

// commented gives no rows on mattn, which takes the comment for the last statement.
const commented = "SELECT 1; -- the end"

// In a statement, COLUMN is any column of things, ? is any value, and # is a small number.
var (
	// For these, mattn's counters are zero or those of an earlier statement, depending on the context.
	endInNothing = []string{"", " -- a comment", ";", commented}

	frequent = []string{
		"INSERT INTO things(COLUMN) VALUES (?)", "INSERT INTO things(id, COLUMN) VALUES (#, ?)", "UPDATE things SET COLUMN = ? WHERE id = #",
		"INSERT INTO parts(thing, n) VALUES (#, #)", "SELECT * FROM things WHERE id = #", "SELECT COLUMN FROM things", "SELECT ?, typeof(?)",
	}
	occasional = []string{
		"INSERT OR IGNORE INTO things(n) VALUES (#), (#)", "INSERT OR FAIL INTO things(n) VALUES (#), (#), (#)",
		"INSERT OR ROLLBACK INTO things(n) VALUES (#)", "REPLACE INTO things(n, s) VALUES (#, ?)",
		"INSERT INTO things(n) VALUES (#) ON CONFLICT (n) DO UPDATE SET r = ?", "INSERT INTO things(COLUMN) VALUES (?) RETURNING *",
		"WITH one AS (SELECT # AS n) INSERT INTO parts(n) SELECT n FROM one", "DELETE FROM things WHERE id = #", "DELETE FROM parts",
		"UPDATE parts SET n = n + 1", "INSERT INTO parts(n) VALUES (#); INSERT INTO parts(n) VALUES (#)",
		"SELECT 1; SELECT n FROM parts WHERE id > #", "SELECT count(*), max(at), min(day) FROM things", "SELECT id FROM things WHERE COLUMN = ?",
		"SELECT 'a' LIKE 'A', \"no column\"", "SELECT abs(-9223372036854775807 - (id > #)) FROM things", "SELECT last_insert_rowid(), changes()",
		"SELECT * FROM missing", "SELEKT", "VALUES (?2, ?1)",
		"BEGIN", "BEGIN IMMEDIATE", "COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT a", "ROLLBACK TO a", "RELEASE a",
		"PRAGMA foreign_keys = OFF; BEGIN; DELETE FROM things WHERE id = #; COMMIT; PRAGMA foreign_keys = ON",
		"PRAGMA foreign_keys", "PRAGMA foreign_keys = ON", "PRAGMA foreign_keys = OFF", "PRAGMA defer_foreign_keys = ON", "PRAGMA busy_timeout",
		"PRAGMA synchronous", "PRAGMA journal_mode", "PRAGMA user_version = 5", "PRAGMA user_version", "PRAGMA table_info(parts)",
		"CREATE TEMP TABLE scratch(x)", "INSERT INTO scratch VALUES (?)", "SELECT * FROM scratch", "DROP TABLE IF EXISTS scratch",
		"ATTACH ':memory:' AS other; CREATE TABLE other.side(x)", "INSERT INTO side VALUES (#)", "SELECT * FROM side", "DETACH other",
		"CREATE INDEX IF NOT EXISTS by_thing ON parts(thing)", "DROP INDEX by_thing", "VACUUM",
	}
)

func randomCalls(random *rand.Rand, n int) (calls []call) {
	for range n {
		if random.IntN(40) == 0 {
			calls = append(calls, call{how: pick(random, viaCommit, viaRollback)})
			continue
		}
		query := pick(random, pick(random, frequent, frequent, slices.Concat(occasional, endInNothing))...)
		c := call{how: pick(random, viaExec, viaExec, viaQuery, viaQuery, viaFirstRow, viaPreparedExec, viaPreparedQuery)}
		if slices.Contains(endInNothing, query) {
			c.how = pick(random, viaExec, viaQuery) // prepared, they crash mattn
		}
		if query == commented {
			c.how = viaExec
		}
		for _, mark := range query {
			switch mark {
			case '?':
				c.args = append(c.args, pick(random, values...))
			case '#':
				c.args = append(c.args, random.IntN(20))
			}
		}
		c.query = strings.NewReplacer("#", "?", "COLUMN", pick(random, columns...)).Replace(query)
		calls = append(calls, c.misspelt(random))
	}
	return calls
}

// misspelt sometimes passes the arguments in another way, or a wrong number of them.
func (c call) misspelt(random *rand.Rand) call {
	switch random.IntN(40) {
	case 0:
		c.args = append(c.args, 1)
	case 1:
		c.args = c.args[:max(0, len(c.args)-1)]
	case 2, 3:
		for i := 0; i < len(c.args) && !strings.Contains(c.query, "?1"); i++ {
			name := fmt.Sprint("p", i)
			c.query, c.args[i] = strings.Replace(c.query, "?", pick(random, ":", "@", "$")+name, 1), sql.Named(name, c.args[i])
		}
	}
	return c
}
