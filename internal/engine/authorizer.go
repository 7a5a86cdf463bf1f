package engine

// Authorizer is told what a statement would do as it is compiled, but not
// what it would read: https://sqlite.org/c3ref/set_authorizer.html
type Authorizer func(action Action, first, second, database, trigger string) Verdict

// Verdict is the answer of an [Authorizer].
type Verdict int

// These have SQLite's numbers.
const (
	Allow Verdict = iota
	Deny
	Ignore
)

// Action is one thing that a statement does: https://sqlite.org/c3ref/c_alter_table.html
type Action int

// These have SQLite's numbers. Those that are left out change the schema.
const (
	CreateTable        Action = 2
	CreateTempTable    Action = 4
	CreateTempTrigger  Action = 5
	CreateTempView     Action = 6
	CreateView         Action = 8
	Delete             Action = 9
	DropIndex          Action = 10
	DropTable          Action = 11
	Insert             Action = 18
	Pragma             Action = 19
	Transaction        Action = 22
	Update             Action = 23
	Attach             Action = 24
	Detach             Action = 25
	AlterTable         Action = 26
	Analyze            Action = 28
	CreateVirtualTable Action = 29
	DropVirtualTable   Action = 30
	Call               Action = 31
	Savepoint          Action = 32
)
