package generate

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// specOf reads a spec and sends it through gob, as on its way to a worker.
func specOf(t *testing.T, text string) (received Spec) {
	t.Helper()
	var file struct{ Arg Spec }
	var wire bytes.Buffer
	if err := toml.Unmarshal([]byte("arg = {"+text+"}"), &file); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{file.Arg.Validate(), gob.NewEncoder(&wire).Encode(file.Arg), gob.NewDecoder(&wire).Decode(&received)} {
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
	}
	return received
}

func TestEveryKindGivesItsValuesWithoutAllocating(t *testing.T) {
	for text, pattern := range map[string]string{
		"real = [1, 2.5]":              `float64 (1\.\d+|2\.[0-4]\d+)`,
		"int = [-3, -1], zipf = 2":     `int64 -[123]`,
		"sequence = 0":                 `int64 1?\d?\d`,
		"choice = ['a', 2, 0.5, true]": `string a|int64 [12]|float64 0.5`,
		"value = 0":                    `int64 0`,
		"value = ''":                   `string `,
		"null = true":                  `<nil> <nil>`,
		"text = 11":                    `string [a-z2-7]{11}`,
		"text = [0, 3]":                `string \w{0,3}`,
		"blob = 2":                     `\[\]uint8 \[\d+ \d+\]`,
		"uuid = 'V4', format = 'text'": `string [0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`,
		"uuid = 'v7', format = 'text'": `string 018bcfe5-6800-7000-8[-0-9a-f]{16}`,
		"now = 'unix'":                 `int64 1700000000`,
		"now = 'text'":                 `string 2023-11-14 22:13:20.000000000Z`,

		"time = ['2024-02-28', '2024-02-29T23:00:00Z'], format = 'date'": `string 2024-02-2[89]`,
	} {
		generator, want := New(specOf(t, text), &Shared{}), regexp.MustCompile("^(?:"+pattern+")$")
		for _, v := range draw(generator, 1, 1, 1) {
			if got := fmt.Sprintf("%T %[1]v", v); !want.MatchString(strings.Replace(got, "%!v(<nil>)", "<nil>", 1)) {
				t.Fatalf("%s gave %s", text, got)
			}
		}
		var source Source
		var v sqlvalue.Value
		source.Seed(1, 1, 1)
		if n := testing.AllocsPerRun(100, func() { generator(&v, &source) }); n > 0 {
			t.Errorf("%s allocates", text)
		}
	}
}

func TestSequencesWithOneStartNeverCollide(t *testing.T) {
	shared := &Shared{}
	first, second := New(specOf(t, "sequence = 5"), shared), New(specOf(t, "sequence = 5"), shared)
	for i, v := range slices.Concat(draw(first, 1, 1, 1), draw(second, 1, 2, 2)) {
		if v != int64(5+i) {
			t.Fatalf("value %d is %v", i, v)
		}
	}
}

func TestZipfFollowsItsLaw(t *testing.T) {
	const ranks, draws = 20, 100_000
	var source Source
	source.Seed(1, 1, 1)
	for _, exponent := range []float64{0.5, 0.99, 1, 2.5} {
		var counts [ranks]float64
		z, total := newZipf(ranks-1, exponent), 0.0
		for range draws {
			counts[z.next(&source)]++
		}
		for k := range ranks {
			total += math.Pow(float64(k+1), -exponent)
		}
		for k, got := range counts {
			if want := draws * math.Pow(float64(k+1), -exponent) / total; math.Abs(got-want) > 4*math.Sqrt(want) {
				t.Errorf("exponent %v, rank %d: drawn %v times, want about %.0f", exponent, k, got, want)
			}
		}
	}
	for _, exponent := range []float64{1e-9, 1, maxZipf} {
		newZipf(math.MaxUint64, exponent).next(&source) // must end
	}
}
