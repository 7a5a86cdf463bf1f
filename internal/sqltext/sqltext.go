// Package sqltext finds tokens in SQL text. It never decides what a statement
// does: that is left to SQLite.
package sqltext

import (
	"errors"
	"strconv"
	"strings"
)

// Quote makes name an identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Empty reports whether sql holds nothing but space, comments and semicolons.
func Empty(sql string) bool { return Start(sql) == len(sql) }

// Start returns the offset of the first statement in sql, or len(sql).
func Start(sql string) int {
	start, end := token(sql, 0)
	for start < len(sql) && sql[start] == ';' {
		start, end = token(sql, end)
	}
	return start
}

// AfterSemicolon returns the offset behind the first semicolon token at or after from, or len(sql).
func AfterSemicolon(sql string, from int) int {
	for start, end := token(sql, 0); start < len(sql); start, end = token(sql, end) {
		if start >= from && sql[start] == ';' {
			return end
		}
	}
	return len(sql)
}

// ExpandLists makes each parameter for which isList is true read its values from the
// table-valued function table. Parameters count from 1 and keep their numbers.
func ExpandLists(sql, table string, isList func(param int) bool) (string, error) {
	var out strings.Builder
	var params numbering
	var twoBack, oneBack string
	copied := 0
	for start, end := token(sql, 0); start < len(sql); start, end = token(sql, end) {
		text := sql[start:end]
		if strings.IndexByte("?:@$#", text[0]) >= 0 && isList(params.number(text)) {
			next, nextEnd := token(sql, end)
			if !strings.EqualFold(twoBack, "in") || oneBack != "(" || sql[next:nextEnd] != ")" {
				return "", errors.New("a List must stand alone in the brackets of IN (?)")
			}
			// The plus removes affinity, so that values compare as they do in IN (?, ?).
			out.WriteString(sql[copied:start] + "SELECT +value FROM " + table + "(" + text + ")")
			copied = end
		}
		twoBack, oneBack = oneBack, text
	}
	return out.String() + sql[copied:], nil
}

// numbering follows https://sqlite.org/lang_expr.html#parameters.
type numbering struct {
	highest int
	named   map[string]int
}

func (n *numbering) number(param string) int {
	if digits, ok := strings.CutPrefix(param, "?"); ok {
		number, err := strconv.Atoi(digits)
		if err != nil {
			number = n.highest + 1
		}
		n.highest = max(n.highest, number)
		return number
	}
	if n.named == nil {
		n.named = map[string]int{}
	}
	if n.named[param] == 0 {
		n.highest++
		n.named[param] = n.highest
	}
	return n.named[param]
}

// token returns the bounds of the first token at or after i, or len(sql) twice.
// A doubled quote reads as two adjacent tokens, which is all the same to callers.
func token(sql string, i int) (start, end int) {
	const byteOrderMark = "\ufeff"
	for i < len(sql) {
		switch c, rest := sql[i], sql[i:]; {
		case c == ' ' || '\t' <= c && c <= '\r':
			i++
		case strings.HasPrefix(rest, byteOrderMark):
			i += len(byteOrderMark)
		case strings.HasPrefix(rest, "--"):
			i = after(sql, i+2, "\n")
		case strings.HasPrefix(rest, "/*"):
			i = after(sql, i+2, "*/")
		case c == '\'' || c == '"' || c == '`':
			return i, after(sql, i+1, rest[:1])
		case c == '[':
			return i, after(sql, i+1, "]")
		case c == '?':
			return i, span(sql, i+1, isDigit)
		case c == ':' || c == '@' || c == '#' || c == '$':
			return i, nameEnd(sql, i+1)
		case inWord(c):
			return i, span(sql, i+1, inWord)
		default:
			return i, i + 1
		}
	}
	return len(sql), len(sql)
}

// nameEnd allows for the Tcl forms of a parameter's name: a::b, and a(anything).
func nameEnd(sql string, start int) int {
	end := span(sql, start, inWord)
	for strings.HasPrefix(sql[end:], "::") {
		end = span(sql, end+2, inWord)
	}
	if end > start && strings.HasPrefix(sql[end:], "(") {
		return after(sql, end, ")")
	}
	return end
}

func after(sql string, from int, closer string) int {
	if n := strings.Index(sql[from:], closer); n >= 0 {
		return from + n + len(closer)
	}
	return len(sql)
}

func span(sql string, i int, belongs func(byte) bool) int {
	for i < len(sql) && belongs(sql[i]) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}
