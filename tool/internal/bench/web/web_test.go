package web

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

type scripted struct {
	target.DB
	call target.Call
}

func (s scripted) Bind(int, target.Statement) (target.Call, error) { return s.call, nil }

// callThrough serves call, and returns it as a client sees it.
func callThrough(t *testing.T, statement target.Statement, args int, call target.Call) target.Call {
	t.Helper()
	op := loadgen.Operation{Name: statement.Name, Statement: statement, Repeats: 1, Args: make([]generate.Spec, args)}
	job := loadgen.Job{Groups: []loadgen.Group{{Operations: []loadgen.Operation{op}}}}
	server, err := Serve(job, scripted{call: call}, func(error) target.ErrorKind { return target.Busy })
	if err != nil {
		t.Fatal(err)
	}
	client := NewClient(server.URL)
	t.Cleanup(func() { client.Close(); server.Close() })
	remote, err := client.Bind(0, statement)
	if err != nil {
		t.Fatal(err)
	}
	return remote
}

func TestArgumentsAndAnswersSurviveTheTrip(t *testing.T) {
	args := []sqlvalue.Value{
		{Type: sqlvalue.Integer, Integer: math.MinInt64}, {Type: sqlvalue.Real, Real: 1e+300}, {}, {Type: sqlvalue.Text},
		{Type: sqlvalue.Text, Text: "a&b=c #?%41+雪\r\n"}, {Type: sqlvalue.Blob, Blob: []byte{0, 0xff, '&'}},
	}
	want := target.Answer{Rows: 3, Sum: math.MaxUint64}
	for _, writes := range []bool{false, true} {
		call := callThrough(t, target.Statement{Name: "../a b/?#%", Writes: writes}, len(args),
			func(_ context.Context, got []sqlvalue.Value) (target.Answer, error) {
				if diff := cmp.Diff(args, got); diff != "" {
					return target.Answer{}, errors.New(diff)
				}
				return want, nil
			})
		if got, err := call(t.Context(), args); got != want || err != nil {
			t.Errorf("writes %v: %+v, %v", writes, got, err)
		}
	}
}

func TestFailedRequestIsAnErrorOfItsKind(t *testing.T) {
	call := callThrough(t, target.Statement{Name: "op"}, 0, func(context.Context, []sqlvalue.Value) (target.Answer, error) {
		return target.Answer{Rows: 1}, errors.New("locked")
	})
	if _, err := call(t.Context(), nil); err == nil || err.Error() != "locked" || Classify(err) != target.Busy {
		t.Errorf("got %v", err)
	}
	if _, err := call(t.Context(), make([]sqlvalue.Value, 1)); err == nil || !strings.Contains(err.Error(), "wrong number") {
		t.Errorf("with an argument too many: %v", err)
	}
}
