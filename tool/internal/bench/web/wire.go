package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// appendArgs writes each argument as TYPE=VALUE, in order, as in "i=42&t=a+b".
func appendArgs(text []byte, args []sqlvalue.Value) []byte {
	for i := range args {
		if i > 0 {
			text = append(text, '&')
		}
		switch arg := &args[i]; arg.Type {
		case sqlvalue.Integer:
			text = strconv.AppendInt(append(text, "i="...), arg.Integer, 10)
		case sqlvalue.Real:
			text = strconv.AppendFloat(append(text, "r="...), arg.Real, 'g', -1, 64)
		case sqlvalue.Text:
			text = append(append(text, "t="...), url.QueryEscape(arg.Text)...)
		case sqlvalue.Blob:
			text = append(append(text, "b="...), url.QueryEscape(string(arg.Blob))...)
		default:
			text = append(text, "n="...)
		}
	}
	return text
}

func readArgs(request *http.Request) (args []sqlvalue.Value, err error) {
	text := request.URL.RawQuery
	if request.Method == http.MethodPost {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		text = string(body)
	}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '&' }) {
		var arg sqlvalue.Value
		switch kind, spelled, _ := strings.Cut(pair, "="); kind {
		case "i":
			arg.Type = sqlvalue.Integer
			arg.Integer, err = strconv.ParseInt(spelled, 10, 64)
		case "r":
			arg.Type = sqlvalue.Real
			arg.Real, err = strconv.ParseFloat(spelled, 64)
		case "t":
			arg.Type = sqlvalue.Text
			arg.Text, err = url.QueryUnescape(spelled)
		case "b":
			spelled, err = url.QueryUnescape(spelled)
			arg.Type, arg.Blob = sqlvalue.Blob, []byte(spelled)
		}
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	return args, nil
}

func appendAnswer(text []byte, answer target.Answer) []byte {
	return strconv.AppendUint(append(strconv.AppendInt(text, answer.Rows, 10), ' '), answer.Sum, 10)
}

func parseAnswer(text string) (answer target.Answer, err error) {
	rows, sum, _ := strings.Cut(text, " ")
	var rowsErr, sumErr error
	answer.Rows, rowsErr = strconv.ParseInt(rows, 10, 64)
	answer.Sum, sumErr = strconv.ParseUint(sum, 10, 64)
	if err := errors.Join(rowsErr, sumErr); err != nil {
		return answer, fmt.Errorf("the response is not an answer: %w", err)
	}
	return answer, nil
}
