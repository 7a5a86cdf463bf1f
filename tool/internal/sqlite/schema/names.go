package schema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/sqltext"
)

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// keywords are those of https://sqlite.org/lang_keywords.html, and two names that mean a value.
var keywords = strings.Fields(`abort action add after all alter always analyze and as asc attach
	autoincrement before begin between by cascade case cast check collate column commit conflict
	constraint create cross current current_date current_time current_timestamp database default
	deferrable deferred delete desc detach distinct do drop each else end escape except exclude
	exclusive exists explain fail filter first following for foreign from full generated glob group
	groups having if ignore immediate in index indexed initially inner insert instead intersect into
	is isnull join key last left like limit match materialized natural no not nothing notnull null
	nulls of offset on or order others outer over partition plan pragma preceding primary query raise
	range recursive references regexp reindex release rename replace restrict returning right
	rollback row rows savepoint select set table temp temporary then ties to transaction trigger
	unbounded union unique update using vacuum values view virtual when where window with within
	without true false`)

// Quote makes name an identifier, with quotes only if it needs them.
func Quote(name string) string {
	if plainName.MatchString(name) && !slices.Contains(keywords, Fold(name)) {
		return name
	}
	return sqltext.Quote(name)
}

// List quotes the columns' names and joins them with commas.
func List(columns []*Column) string {
	names := Names(columns)
	for i, name := range names {
		names[i] = Quote(name)
	}
	return strings.Join(names, ", ")
}

// Unquote returns the name that an identifier stands for.
func Unquote(identifier string) string {
	if len(identifier) < 2 {
		return identifier
	}
	switch quote, inside := identifier[:1], identifier[1:len(identifier)-1]; quote {
	case "[":
		return inside
	case `"`, "`", "'":
		return strings.ReplaceAll(inside, quote+quote, quote)
	}
	return identifier
}

// SameName compares as SQLite does: it ignores the case of ASCII letters alone.
func SameName(a, b string) bool { return len(a) == len(b) && Fold(a) == Fold(b) }

// Fold gives all spellings of a name the same one.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
