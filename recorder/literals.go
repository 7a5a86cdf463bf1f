package recorder

import (
	"regexp"
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/sqltext"
)

// literalLength returns how many tokens spell the text, blob or number that tokens start with.
func literalLength(tokens []sqltext.Token, signed bool) int {
	joined := func(i int) bool { return i < len(tokens) && tokens[i].Start == tokens[i-1].End() }
	digits := func(i int) bool { return '0' <= tokens[i].Text[0] && tokens[i].Text[0] <= '9' }
	number := func(i int) bool { return digits(i) || tokens[i].Is(".") && joined(i+1) && digits(i+1) }
	switch first := tokens[0]; {
	case first.Text[0] == '\'':
		return 1
	case first.Is("x") && joined(1) && tokens[1].Text[0] == '\'':
		return 2
	case number(0), signed && first.Is("-") && joined(1) && number(1):
		n := 1
		for joined(n) && (digits(n) || tokens[n].Is(".") || isExponentSign(tokens[n-1], tokens[n])) {
			n++
		}
		return n
	}
	return 0
}

func isExponentSign(before, t sqltext.Token) bool {
	digits := strings.ToLower(before.Text)
	return (t.Is("+") || t.Is("-")) && strings.HasSuffix(digits, "e") && !strings.HasPrefix(digits, "0x")
}

var (
	// trivial is what SELECT 1, n + 1 and name || '%' have.
	trivial  = regexp.MustCompile(`^(?:[01](?:\.0)?|'[[:punct:] ]{0,2}')$`)
	operator = regexp.MustCompile(`^(?:[-+*/%|&=<>!]|in|is|not|between)$`)
	count    = regexp.MustCompile(`^\d{1,4}$`)
	format   = regexp.MustCompile(`^'(?:%[-+0,]?\d?(?:\.\d)?[a-zA-Z]|[[:punct:] TZ])*'$`)
	modifier = regexp.MustCompile(`(?i)^'(?:now|unixepoch|julianday|auto|localtime|utc|subsec(?:ond)?|ceiling|floor|weekday \d|` +
		`start of (?:day|month|year)|[-+]?\d{1,4} (?:second|minute|hour|day|month|year)s?)'$`)
	jsonKey      = regexp.MustCompile(`^(?:'\$?[\pL\d_.\[\]#]*'|\d{1,4})$`)
	jsonFunction = regexp.MustCompile(`^jsonb?_(\w+)$`)
)

// position is what came before a token.
type position struct {
	previous string
	bracket
	outer      []bracket
	closedList bool // the last bracket to close held values
	between    bool
	// conflict says that this is the target of ON CONFLICT, which must spell an index of the schema.
	conflict bool
}

// bracket is the state of the innermost open one.
type bracket struct {
	// function is the word before it, and clause the last keyword in it that began one.
	function, clause string
	argument         int
	values           bool
}

// takesValue reports whether what follows is compared, assigned, or listed after IN or VALUES.
func (p *position) takesValue() bool {
	return p.after("=", "<", ">", "like", "glob", "match", "between") || p.after("(", ",") && p.values
}

func (p *position) after(words ...string) bool { return slices.Contains(words, p.previous) }

// keeps reports whether a literal is known to be a part of the statement's shape. Any other may be a user's value.
func (p *position) keeps(literal, next string) bool {
	switch {
	case p.conflict, next == "preceding", next == "following":
		return true
	case p.takesValue():
		return false
	case p.after("as", "collate", "escape", "from", "join", "into", "update", ".", ")"), next == ".":
		return true // a name in single quotes, or an escape character
	case p.after("->"):
		return jsonKey.MatchString(literal)
	case p.after("limit"), p.clause == "by" && p.after("by", ",") && !operator.MatchString(next):
		return count.MatchString(literal)
	}
	return trivial.MatchString(literal) || p.after("(", ",") && p.steersFunction(literal)
}

// steersFunction reports whether an argument says how a built-in function works, and not on what.
func (p *position) steersFunction(literal string) bool {
	switch jsonFunction.ReplaceAllString(p.function, "json_$1") {
	case "date", "time", "datetime", "julianday", "unixepoch", "timediff":
		return modifier.MatchString(literal)
	case "strftime", "printf", "format":
		return p.argument == 0 && format.MatchString(literal) || p.function == "strftime" && modifier.MatchString(literal)
	case "json_extract", "json_remove", "json_type", "json_array_length", "json_each", "json_tree":
		return p.argument > 0 && jsonKey.MatchString(literal)
	case "json_set", "json_insert", "json_replace":
		return p.argument%2 == 1 && jsonKey.MatchString(literal)
	case "json_object":
		return p.argument%2 == 0 && jsonKey.MatchString(literal)
	case "substr", "substring", "round", "snippet", "highlight":
		return p.argument > 0 && count.MatchString(literal)
	case "lag", "lead", "nth_value", "likelihood":
		return p.argument == 1 && literal[0] != '\''
	case "ntile", "randomblob", "zeroblob", "type":
		return count.MatchString(literal)
	}
	return false
}

func (p *position) pass(t sqltext.Token) {
	word := strings.ToLower(t.Text)
	switch depth := len(p.outer); {
	case word == "(":
		inner := bracket{function: p.previous, values: p.after("in", "values", "next row")}
		if p.function == "cast" && p.clause == "as" {
			inner.function = "type" // as in VARCHAR(10)
		}
		p.outer, p.bracket = append(p.outer, p.bracket), inner
	case word == ")" && depth > 0:
		p.closedList, p.bracket, p.outer = p.values, p.outer[depth-1], p.outer[:depth-1]
	case word == "," && p.after(")") && p.closedList && p.clause == "values":
		word = "next row"
	case word == ",":
		p.argument++
	case word == "select":
		p.bracket = bracket{clause: word}
	case word == "by", word == "values", word == "as", word == "limit", word == "returning", word == "having":
		p.clause = word
	case word == ">" && p.after("-", "->"):
		word = "->"
	case word == "between":
		p.between = true
	case word == "and" && p.between:
		word, p.between = "between", false
	case word == "from" && p.after("distinct"):
		word = "="
	case word == "conflict" && p.after("on"), word == "do":
		p.conflict, p.clause = word == "conflict", word
	}
	p.previous = word
}
