package report

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/litepace/litepace/tool/internal/report/chart"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// sweep is a scaling chart to be.
type sweep struct{ subject, axis, unit string }

// step is a target at one value of the swept setting.
type step struct {
	// line is shared by the steps that differ in that setting alone.
	line  string
	x     int
	entry stats.Entry
}

// ScalingCharts draws throughput by goroutines for each series of cases, and by
// pool size for each operation whose targets differ in it.
func (s *experimentSection) ScalingCharts() (figures []figure, err error) {
	var sweeps grouping[sweep, step]
	for _, c := range s.Cases {
		for _, op := range c.Operations {
			for _, e := range op.Ranked() {
				if c.Series != "" {
					subject := c.Series
					if len(c.Operations) > 1 {
						subject += ", " + op.Operation.Name
					}
					sweeps.add(sweep{subject, "goroutines", op.Unit()}, step{e.Target.Name, cmp.Or(c.Clients, op.Operation.Clients), e})
				}
				sweeps.add(sweep{op.Title(), "pool size", op.Unit()}, step{withoutPool(e), e.Target.Pool, e})
			}
		}
	}
	for _, key := range sweeps.keys {
		lines, all := sweepLines(sweeps.values[key])
		if len(lines) == 0 {
			continue
		}
		f := figure{Title: "Scaling by " + key.axis + ": " + key.subject + ".", Legend: lines}
		if !all {
			f.Caption = "Fastest variants only."
		}
		if f.SVG, err = chart.Lines(key.axis, key.unit, lines); err != nil {
			return nil, err
		}
		figures = append(figures, f)
	}
	return figures, nil
}

var poolVariant = regexp.MustCompile(`[/,]pool=\d+`)

func withoutPool(e stats.Entry) string { return poolVariant.ReplaceAllString(e.Target.Name, "") }

// sweepLines joins the steps, fastest line first. With more lines than colours, it keeps the fastest of each family.
func sweepLines(steps []step) (lines []chart.Line, all bool) {
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(b.entry.Throughput.Center, a.entry.Throughput.Center) })
	var byLine grouping[string, step]
	for _, s := range steps {
		if s.x > 0 {
			byLine.add(s.line, s)
		}
	}
	names := slices.DeleteFunc(byLine.keys, func(name string) bool {
		steps := byLine.values[name]
		return !slices.ContainsFunc(steps, func(s step) bool { return s.x != steps[0].x })
	})

	crowded := len(names) > len(chart.Palette)
	drawn, palette, accentFree := map[string]bool{}, chart.Palette, true
	for _, name := range names {
		first := byLine.values[name][0].entry
		line := chart.Line{Label: name}
		switch {
		case crowded && drawn[first.Family()]:
			continue
		case accentFree && isLitepace(first.Target):
			line.Color, accentFree = chart.Accent, false
		case len(palette) > 0:
			line.Color, palette = palette[0], palette[1:]
		default:
			continue
		}
		drawn[first.Family()] = true
		for _, s := range byLine.values[name] {
			low, high := whisker(s.entry)
			line.Points = append(line.Points, chart.Point{X: s.x, Y: s.entry.Throughput.Center, Low: low, High: high})
		}
		lines = append(lines, line)
	}
	return lines, len(lines) == len(names)
}
