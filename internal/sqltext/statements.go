package sqltext

import (
	"iter"
	"slices"
	"strings"
)

// statements yields the tokens between semicolons, so it cuts up the body of a trigger too.
// It leaves out a leading EXPLAIN.
func statements(sql string) iter.Seq[[]Token] {
	return func(yield func([]Token) bool) {
		for tokens := append(Tokens(sql), Token{";", len(sql)}); len(tokens) > 0; {
			for tokens[0].Is("explain") || tokens[0].Is("query") || tokens[0].Is("plan") {
				tokens = tokens[1:]
			}
			end := slices.IndexFunc(tokens, func(t Token) bool { return t.Is(";") })
			if end > 0 && !yield(tokens[:end]) {
				return
			}
			tokens = tokens[end+1:]
		}
	}
}

// name returns an identifier without its quotes, in lower case.
func (t Token) name() string { return strings.ToLower(strings.Trim(t.Text, "'\"`[]")) }

// Calls reports whether sql itself, and not the schema behind it, calls a function.
func Calls(sql, function string) bool {
	tokens := Tokens(sql)
	for i := 1; i < len(tokens); i++ {
		if tokens[i].Is("(") && strings.EqualFold(tokens[i-1].name(), function) {
			return true
		}
	}
	return false
}

// Pragma takes apart the PRAGMA that sql starts with, if it does. An empty string is an argument too.
func Pragma(sql string) (schema, name string, hasArgument bool) {
	for statement := range statements(sql) {
		if !statement[0].Is("pragma") || len(statement) < 2 {
			break
		}
		if len(statement) > 3 && statement[2].Is(".") {
			schema, statement = statement[1].name(), statement[2:]
		}
		return schema, statement[1].name(), len(statement) > 2
	}
	return "", "", false
}

// SharesSavepoints reports whether a script uses a savepoint that it has not opened, or leaves one open.
func SharesSavepoints(script string) bool {
	if lower := strings.ToLower(script); !strings.Contains(lower, "savepoint") && !strings.Contains(lower, "release") && !strings.Contains(lower, "rollback") {
		return false
	}
	var open []string // the innermost first
	for statement := range statements(script) {
		verb, name := statement[0], statement[len(statement)-1].name()
		undoes := verb.Is("rollback") && slices.ContainsFunc(statement, func(t Token) bool { return t.Is("to") })
		switch at := slices.Index(open, name); {
		case verb.Is("savepoint"):
			open = slices.Insert(open, 0, name)
		case !undoes && !verb.Is("release"):
		case at < 0:
			return true
		case undoes:
			open = open[at:]
		default:
			open = open[at+1:]
		}
	}
	return len(open) > 0
}
