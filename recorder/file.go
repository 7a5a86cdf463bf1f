package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// These keep the file within the limits of a workload.
const (
	maxOperations = 200
	maxWeight     = 1_000_000
	maxFileBytes  = 8 << 20
	maxValues     = 100_000 // in one call of each operation, so that 50 clients can hold theirs
	maxBatch      = 1000
)

// WriteFile writes what has been recorded so far as a workload on the database at that path.
// Each weight is a count of calls. The arguments are left to be guessed from the columns they meet.
func (r *Recorder) WriteFile(path, database string) error {
	database, err := filepath.Abs(database)
	if err != nil {
		return err
	}
	operations, leftOut := r.operations()
	if operations == "" {
		return errors.New("no statement has been recorded; pass the Recorder's Trace in litepace.Options")
	}
	var file strings.Builder
	file.WriteString("# Recorded from a running application. Set clients to the number of calls that it makes at once.\n")
	if leftOut > 0 {
		fmt.Fprintf(&file, "# Calls left out as too rare or too large: %d.\n", leftOut)
	}
	fmt.Fprintf(&file, "name = \"recorded\"\ndatabase = %s\nclients = 50\nduration = \"1s\"\n", quote(filepath.ToSlash(database)))
	return os.WriteFile(path, []byte(file.String()+operations), 0o666)
}

func (r *Recorder) operations() (text string, leftOut int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys := slices.SortedFunc(maps.Keys(r.shapes), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.shapes[b].calls, r.shapes[a].calls), cmp.Compare(a, b))
	})
	var out strings.Builder
	var number, values int64
	leftOut = r.dropped
	for _, key := range keys {
		s := r.shapes[key]
		if number == maxOperations || out.Len()+len(key) > maxFileBytes || values+s.values() > maxValues {
			leftOut += s.calls
			continue
		}
		number, values = number+1, values+s.values()
		divisor := 1 + (r.shapes[keys[0]].calls-1)/maxWeight
		fmt.Fprintf(&out, "\n[[operation]]\nname = %s\nweight = %d\n", quote(s.name(number)), max(s.calls/divisor, 1))
		s.writeSteps(&out)
	}
	return out.String(), leftOut
}

func (s *shape) writeSteps(out *strings.Builder) {
	for _, step := range s.steps {
		repeat := s.repeat(step)
		if len(s.steps) > 1 || repeat > 1 {
			out.WriteString("\n[[operation.step]]\n")
		}
		fmt.Fprintf(out, "sql = %s\n", quote(step.sql))
		if step.arguments > 0 {
			fmt.Fprintf(out, "args = [%s]\n", strings.Join(slices.Repeat([]string{"{ guess = true }"}, step.arguments), ", "))
		}
		if repeat > 1 {
			fmt.Fprintf(out, "repeat = %d\n", repeat)
		}
	}
}

// repeat is how often the step ran in an average call.
func (s *shape) repeat(of step) int64 {
	return min((of.runs+s.calls/2)/s.calls, maxBatch, maxRepeats/int64(len(s.steps)))
}

func (s *shape) values() (n int64) {
	for _, step := range s.steps {
		n += s.repeat(step) * int64(max(step.arguments, 1))
	}
	return n
}

// name is the first statement's verb and table, as in "3 select users".
func (s *shape) name(number int64) string {
	words := strings.FieldsFunc(strings.ToLower(s.steps[0].sql), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := fmt.Sprint(number, " ", words[0])
	if i := slices.IndexFunc(words, func(w string) bool { return w == "from" || w == "into" || w == "update" }); i >= 0 && i+1 < len(words) {
		name += fmt.Sprintf(" %.24s", words[i+1])
	}
	if len(s.steps) > 1 {
		name += fmt.Sprintf(" +%d", len(s.steps)-1)
	}
	return name
}

// quote writes a TOML string, which lacks some of Go's escapes.
func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case unicode.IsControl(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}
