package sqltext

import "strings"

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
