package postgres

import (
	"strconv"

	"github.com/litepace/litepace/internal/sqltext"
)

// Renumber spells the parameters of a SQLite statement as PostgreSQL does, and changes nothing else.
func Renumber(sql string) string {
	return sqltext.Respell(sql, func(p sqltext.Parameter) string { return "$" + strconv.Itoa(p.Argument+1) })
}
