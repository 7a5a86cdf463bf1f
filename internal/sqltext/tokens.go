package sqltext

import (
	"strconv"
	"strings"
)

// Token is a word, literal, parameter or sign, and its offset in the text.
type Token struct {
	Text  string
	Start int
}

// End is the offset behind t.
func (t Token) End() int { return t.Start + len(t.Text) }

// Is reports whether t is the keyword or sign, in any letter case.
func (t Token) Is(word string) bool { return strings.EqualFold(t.Text, word) }

// Tokens splits sql, leaving out space and comments.
func Tokens(sql string) (tokens []Token) {
	for start, end := token(sql, 0); start < len(sql); start, end = token(sql, end) {
		for strings.IndexByte("'\"`", sql[start]) >= 0 && end < len(sql) && sql[end] == sql[start] {
			_, end = token(sql, end) // a doubled quote
		}
		tokens = append(tokens, Token{sql[start:end], start})
	}
	return tokens
}

// First returns the first token of sql.
func First(sql string) Token {
	start, end := token(sql, 0)
	return Token{sql[start:end], start}
}

// Parameter is one use of a parameter.
type Parameter struct {
	Token
	// Argument counts from 0.
	Argument int
}

// Parameters returns the uses of parameters in one statement. As in the library,
// $N takes the Nth argument if all are of that form.
func Parameters(sql string) (parameters []Parameter) {
	var numbers numbering
	var dollars []Parameter
	for _, t := range Tokens(sql) {
		if strings.IndexByte("?:@$#", t.Text[0]) < 0 {
			continue
		}
		parameters = append(parameters, Parameter{t, numbers.number(t.Text) - 1})
		if n, err := strconv.ParseUint(strings.TrimPrefix(t.Text, "$"), 10, 15); err == nil && n > 0 {
			dollars = append(dollars, Parameter{t, int(n) - 1})
		}
	}
	if len(dollars) == len(parameters) {
		return dollars
	}
	return parameters
}

// Respell replaces each use of a parameter in one statement.
func Respell(sql string, spell func(Parameter) string) string {
	var out strings.Builder
	copied := 0
	for _, p := range Parameters(sql) {
		out.WriteString(sql[copied:p.Start] + spell(p))
		copied = p.End()
	}
	return out.String() + sql[copied:]
}
