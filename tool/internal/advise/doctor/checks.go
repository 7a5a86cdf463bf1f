package doctor

type check struct {
	name        string
	severity    Severity
	run         func(*exam) error
	consequence string
}

const (
	corruption    = "corruption"
	missingModule = "missing-module"
)

// checks are in the order in which their SQL must run: values are mended before
// a table becomes STRICT, that rebuild comes before any change to the table's
// indexes, and the WAL is cut once nothing more will be written to it.
var checks = []check{
	{corruption, Damage, (*exam).corruption,
		"Queries can fail or give wrong answers, and further writes can spread the damage."},
	{"check-violation", Damage, (*exam).checkViolations,
		"The rows break a rule that the application relies on, and restoring them from a dump fails."},
	{"foreign-key-violation", Damage, (*exam).foreignKeyViolations,
		"Joins silently lose these rows. Some connection wrote with foreign keys off, which is SQLite's default."},
	{"broken-foreign-key", Warning, (*exam).brokenForeignKeys,
		"With foreign keys on, inserts into the table fail. With them off, nothing is enforced."},
	{"network-file-system", Warning, (*exam).networkFileSystem,
		"Locks are unreliable there and machines cannot share the WAL's index, so a second machine can corrupt the file."},
	{missingModule, Warning, (*exam).missingModules,
		"On the default engine, every statement that reaches it fails with \"no such module\" or \"no such tokenizer\"."},
	{"missing-collation", Warning, (*exam).missingCollations,
		"Until it is defined, statements that compare or index such text fail, and so do VACUUM and Backup."},
	{"missing-function", Warning, (*exam).missingFunctions,
		"Until it is defined, every statement that reaches it fails."},
	{"double-quoted-text", Warning, (*exam).quotedText,
		"In the statements that a program runs, Litepace reads double quotes as names, so these fail with \"no such column\"."},
	{"does-not-compile", Warning, (*exam).brokenObjects,
		"Every statement that reaches it fails. A broken view or trigger also makes SQLite refuse to rename tables and columns."},
	{"integer-times", Warning, (*exam).integerTimes,
		"mattn guesses their unit and gives a time.Time. Get, Select and db.SQL() do not guess, so scanning them into one fails."},
	{"unreadable-times", Warning, (*exam).unreadableTimes,
		"mattn reads such text as the zero time. Through Get, Select and db.SQL(), scanning it into a time.Time fails."},
	{"local-times", Warning, (*exam).localTimes,
		"Litepace writes and binds times in UTC. SQLite compares them as text, so old and new ones would be out of order."},
	{"mixed-time-formats", Warning, (*exam).mixedTimes,
		"SQLite compares the stored text or number, so ORDER BY, MAX and ranges do not follow the order of time."},
	{"mixed-types", Warning, (*exam).mixedTypes,
		"Numbers, text and blobs never equal one another and sort apart, and scanning the odd ones into a Go value can fail."},
	{"not-strict", Advice, (*exam).notStrict,
		"A value of the wrong type is stored without an error, and is found only when it is read."},
	{"redundant-index", Advice, (*exam).redundantIndexes,
		"It takes space and slows writes, and the other index finds the same rows."},
	{"unindexed-foreign-key", Warning, (*exam).unindexedForeignKeys,
		"Each delete of a parent row searches through the child table while it holds the write lock."},
	{"full-scan", Warning, (*exam).fullScans,
		"The statement's time grows with the table, however few rows it returns."},
	{"temporary-sort", Warning, (*exam).temporarySorts,
		"Each call sorts the matching rows anew, even under a LIMIT."},
	{"missing-statistics", Advice, (*exam).statistics,
		"The planner has to guess how selective each index is, and can pick a slow plan."},
	{"free-pages", Advice, (*exam).freePages,
		"New rows will reuse them, but until then the file and its copies are larger than they need be."},
	{"journal-mode", Warning, (*exam).journalMode,
		"A commit locks out all readers and any reader blocks a commit, so a busy server sees \"database is locked\"."},
	{"oversized-wal", Warning, (*exam).oversizedWAL,
		"Reads slow down as the WAL grows, and it can fill the disk."},
}

// Checks returns the names of all checks.
func Checks() (names []string) {
	for _, c := range checks {
		names = append(names, c.name)
	}
	return names
}
