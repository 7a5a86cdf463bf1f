package generate

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func draw(g Generator, seed uint64, round, client int) []any {
	source := Source{UnixMilli: 1_700_000_000_000}
	source.Seed(seed, round, client)
	drawn := make([]any, 200)
	for i := range drawn {
		var v sqlvalue.Value
		g(&v, &source)
		drawn[i] = v.Any()
	}
	return drawn
}

func TestSeedRoundAndClientFixTheValues(t *testing.T) {
	g := New(Spec{Int: []int64{math.MinInt64, math.MaxInt64}}, nil)
	want := draw(g, 1, 1, 1)
	if !slices.Equal(want, draw(g, 1, 1, 1)) {
		t.Error("the same seed gave other values")
	}
	for i, other := range [][]any{draw(g, 2, 1, 1), draw(g, 1, 2, 1), draw(g, 1, 1, 2)} {
		if slices.Equal(want, other) {
			t.Errorf("stream %d is the same", i)
		}
	}
}

func TestRangeIncludesBothBounds(t *testing.T) {
	seen := map[any]bool{}
	for _, v := range draw(New(Spec{Int: []int64{-1, 1}}, nil), 1, 1, 1) {
		seen[v] = true
	}
	if diff := cmp.Diff(map[any]bool{int64(-1): true, int64(0): true, int64(1): true}, seen); diff != "" {
		t.Error(diff)
	}
}

func TestUUIDsAreVersion7AndAscend(t *testing.T) {
	last := ""
	for _, v := range draw(New(Spec{UUID: "v7"}, nil), 1, 1, 1) {
		id := uuid.UUID(v.([]byte))
		seconds, _ := id.Time().UnixTime()
		if id.Version() != 7 || id.Variant() != uuid.RFC4122 || seconds != 1_700_000_000 || id.String() <= last {
			t.Fatalf("%v follows %v", id, last)
		}
		last = id.String()
	}
}

func TestSampleKeepsEveryType(t *testing.T) {
	values := []sqlvalue.Value{
		{Type: sqlvalue.Text, Text: "雪"}, {Type: sqlvalue.Integer, Integer: -5}, {Type: sqlvalue.Real, Real: 0.25},
		{Type: sqlvalue.Blob, Blob: []byte{0, 1}}, {Type: sqlvalue.Text, Text: "b"}, {Type: sqlvalue.Blob, Blob: []byte{2}},
	}
	samples := map[string]*Sample{"t.c": NewSample(values)}
	drawn := draw(New(Spec{From: "t.c"}, &Shared{Samples: samples}), 1, 1, 1)
	for _, want := range values {
		if !slices.ContainsFunc(drawn, func(got any) bool { return cmp.Equal(got, want.Any()) }) {
			t.Errorf("%v was never drawn", want.Any())
		}
	}
	if same := slices.Compact(draw(New(Spec{From: "t.c", Same: true}, &Shared{Samples: samples}), 1, 1, 1)); len(same) != 1 {
		t.Errorf("same gave %v", same)
	}
}
