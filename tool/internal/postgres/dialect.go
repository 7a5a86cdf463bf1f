package postgres

import (
	"regexp"
	"strconv"
)

// sqliteToken matches a parameter, or something that one cannot stand inside.
var sqliteToken = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|\?\d*|\B[:@$]\w+`)

// Renumber spells the parameters of a SQLite statement as PostgreSQL does, and
// changes nothing else. See https://sqlite.org/lang_expr.html#parameters.
func Renumber(sql string) string {
	highest, named := 0, map[string]int{}
	return sqliteToken.ReplaceAllStringFunc(sql, func(token string) string {
		number := highest + 1
		switch token[0] {
		case '?':
			if given, err := strconv.Atoi(token[1:]); err == nil {
				number = given
			}
		case ':', '@', '$':
			if named[token] == 0 {
				named[token] = number
			}
			number = named[token]
		default:
			return token
		}
		highest = max(highest, number)
		return "$" + strconv.Itoa(number)
	})
}
