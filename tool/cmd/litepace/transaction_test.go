package main

import (
	"testing"

	"github.com/litepace/litepace/tool/internal/report/results"
)

// Each step expects a row count that only the right values from earlier steps give.
const transactions = `
setup = """
CREATE TABLE accounts (id INTEGER PRIMARY KEY, name TEXT NOT NULL, cents INTEGER NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, account INTEGER NOT NULL);
CREATE TABLE lines (parent INTEGER NOT NULL, number INTEGER PRIMARY KEY);
CREATE INDEX by_parent ON lines (parent);
INSERT INTO accounts VALUES (1, 'ann', 0), (2, 'bob', 0), (3, 'cy', 0);
"""
clients = 3

[[operation]]
name = "checkout"
[[operation.step]]
sql = "INSERT INTO orders (account) VALUES (?)"
args = [{ from = "accounts.id", as = "buyer" }]
expect.rows = 1
[[operation.step]]
sql = "SELECT id AS newest FROM orders ORDER BY id DESC LIMIT 2"
[[operation.step]]
sql = "INSERT INTO lines VALUES (?, ?)"
args = [{ use = "newest" }, { sequence = 0 }]
repeat = 3
expect.rows = 1
[[operation.step]]
sql = "SELECT number FROM lines JOIN orders ON id = parent WHERE account = ?2 AND id = ?1 AND parent = ?1"
args = [{ use = "newest" }, { use = "buyer" }]
expect.rows = 3

[[operation]]
name = "read twice"
[[operation.step]]
sql = "SELECT name FROM accounts WHERE id = ?"
args = [{ int = [1, 3], as = "id" }]
expect.rows = 1
[[operation.step]]
sql = "SELECT 1 FROM accounts WHERE name = ? AND id = ?"
args = [{ use = "name" }, { use = "id" }]
expect.rows = 1

[[operation]]
name = "named parameters"
sql = "SELECT id FROM accounts WHERE id = :id AND name = :name AND id = :id"
args = [{ from = "accounts.id" }, { from = "accounts.name", same_row = true }]
expect = { rows = 1, key = "id" }
`

func TestTransactionsOnEveryDriver(t *testing.T) {
	u := newUser(t)
	u.write("shop.toml", transactions+"[[target]]\nname = 'through-sql'\nbase = 'litepace'\napi = 'sql'\n")
	args := []string{"shop.toml", "--rounds", "1", "--duration", "100ms"}
	for _, name := range []string{"litepace", "litepace-native", "through-sql", "recipe", "mattn", "mattn-cached", "modernc", "ncruces", "zombiezen", "crawshaw", "glebarez"} {
		args = append(args, "--target", name)
	}
	u.bench(true, args...)
	u.wantThreeLinesAnOrder()
}

func (u *user) wantThreeLinesAnOrder() {
	for _, target := range u.results().Cases[0].Targets {
		if target.Status != results.Measured || len(target.Audits) != 2 || target.Audits[0].Found != 3*target.Audits[1].Found {
			u.Errorf("%s: %s %s, %+v", target.Name, target.Status, target.Reason, target.Audits)
		}
		for name, samples := range target.Samples {
			if len(samples[0].Errors) > 0 {
				u.Errorf("%s, %s: %v", target.Name, name, samples[0].Errors)
			}
		}
	}
}

func TestWrongRowCountInAStepFailsTheTarget(t *testing.T) {
	u := newUser(t)
	u.write("shop.toml", transactions+"[[operation]]\nname = 'wrong'\nweight = 1000000\n[[operation.step]]\nsql = 'SELECT * FROM accounts'\nexpect.rows = 2")
	stdout, stderr := u.bench(false, "shop.toml", "--rounds", "1", "--duration", "20ms", "--target", "litepace")
	u.wantText(stdout+stderr, "step 1 got 3 rows, expected 2")
}
