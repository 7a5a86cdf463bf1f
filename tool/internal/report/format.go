package report

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/litepace/litepace/tool/internal/stats"
)

// absent stands in a cell that has no figure.
const absent = "-"

func formatRate(perSecond float64) string {
	if perSecond > 0 && perSecond < 10 {
		return fmt.Sprintf("%.2f", perSecond)
	}
	return humanize.Comma(int64(math.Round(perSecond)))
}

func formatInterval(s stats.Summary) string {
	interval := s.Throughput.PctRangeString()
	if s.Throughput.Center == 0 || interval == "∞" || interval == "?" {
		return absent
	}
	return "±" + interval
}

// formatRatio marks with ~ a ratio that the rounds cannot tell from 1.
func formatRatio(s, baseline stats.Summary) string {
	if baseline.Throughput.Center == 0 {
		return absent
	}
	switch ratio := s.Throughput.Center / baseline.Throughput.Center; {
	case !s.Differs(baseline):
		return fmt.Sprintf("~%.2f×", ratio)
	case ratio < 0.01:
		return "<0.01×"
	default:
		return fmt.Sprintf("%.2f×", ratio)
	}
}

func formatLatency(d time.Duration) string {
	if d == 0 {
		return absent
	}
	number, prefix := humanize.ComputeSI(d.Seconds())
	if number < 9.95 {
		return fmt.Sprintf("%.1f %ss", number, prefix)
	}
	return fmt.Sprintf("%.0f %ss", number, prefix)
}

func formatBytes(n int64) string {
	if n == 0 {
		return absent
	}
	return humanize.IBytes(uint64(n))
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return humanize.Comma(n) + " " + noun + "s"
}
