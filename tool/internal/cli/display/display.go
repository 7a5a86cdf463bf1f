// Package display spells figures and tables the same way in every report.
package display

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Absent stands in a cell that has no figure.
const Absent = "-"

// Number spells a rate or a count, with decimals only where it is small.
func Number(n float64) string {
	switch {
	case n == math.Trunc(n) || n >= 99.95:
		return humanize.Commaf(math.Round(n))
	case n >= 10:
		return fmt.Sprintf("%.1f", n)
	case n >= 0.1:
		return fmt.Sprintf("%.2f", n)
	default:
		return fmt.Sprintf("%.2g", n)
	}
}

// Ratio spells how many times one figure is another.
func Ratio(r float64) string {
	switch {
	case math.IsNaN(r) || math.IsInf(r, 0):
		return Absent
	case r < 0.01:
		return "<0.01×"
	case r < 10:
		return fmt.Sprintf("%.2f×", r)
	default:
		return Number(r) + "×"
	}
}

// Percent spells a fraction.
func Percent(fraction float64) string {
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

// Seconds is [Duration] for a number of seconds.
func Seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }

// Duration spells a time to two or three digits. Zero means that none was taken.
func Duration(d time.Duration) string {
	if d == 0 {
		return Absent
	}
	number, prefix := d.Seconds(), ""
	if d < time.Second {
		number, prefix = humanize.ComputeSI(d.Seconds())
	}
	if number < 9.95 {
		return fmt.Sprintf("%.1f %ss", number, prefix)
	}
	return fmt.Sprintf("%.0f %ss", number, prefix)
}

// Bytes spells a size. Zero means that none was taken.
func Bytes(n int64) string {
	if n <= 0 {
		return Absent
	}
	return humanize.IBytes(uint64(n))
}

// Count spells a number of things: "1 row", "1,000 rows".
func Count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

// Shares lists the fractions of 2% or more, largest first: "a 60%, b 30%".
func Shares(fractions map[string]float64) string {
	names := slices.SortedFunc(maps.Keys(fractions), func(a, b string) int {
		return cmp.Or(cmp.Compare(fractions[b], fractions[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, name := range names {
		if fractions[name] >= 0.02 {
			parts = append(parts, name+" "+Percent(fractions[name]))
		}
	}
	return strings.Join(parts, ", ")
}

// List joins items as a sentence would.
func List(items []string) string {
	return english.WordSeries(items, "and")
}

// Some is like [List], but past limit it only counts the rest.
func Some(items []string, limit int) string {
	if len(items) <= limit+1 {
		return List(items)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}
