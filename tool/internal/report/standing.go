package report

import (
	"fmt"
	"slices"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// standing is how one engine did against the other Go targets on SQLite.
type standing struct {
	engine      engine
	first, tied int
	losses      []string
}

func standingOf(engine engine, rankings []stats.Ranking) standing {
	s := standing{engine: engine}
	for _, r := range rankings {
		s.add(r)
	}
	return s
}

func (s *standing) add(r stats.Ranking) {
	rivals := slices.DeleteFunc(slices.Clone(r.Ranked()), func(e stats.Entry) bool { return !isGoPeer(e.Target) })
	if len(rivals) == 0 {
		return
	}
	if t, failed := s.engine.failure(r); failed {
		s.losses = append(s.losses, fmt.Sprintf("%s: %s failed: %s", r.Title(), t.Name, t.Reason))
		return
	}
	own, ok := s.engine.entry(r)
	if !ok || own.Place == 0 {
		return
	}
	winner, lost := beatenBy(own, rivals)
	switch {
	case lost:
		s.losses = append(s.losses, s.describeLoss(r, own, winner, rivals))
	case own.Differs(rivals[0].Summary):
		s.first++
	default:
		s.tied++
	}
}

// beatenBy returns the fastest rival that is significantly faster than e.
func beatenBy(e stats.Entry, rivals []stats.Entry) (stats.Entry, bool) {
	for _, rival := range rivals {
		if rival.Throughput.Center > e.Throughput.Center && rival.Differs(e.Summary) {
			return rival, true
		}
	}
	return stats.Entry{}, false
}

func (s *standing) describeLoss(r stats.Ranking, own, winner stats.Entry, rivals []stats.Entry) string {
	loss := fmt.Sprintf("%s: %s did %s %s, %s the %s of %s.", r.Title(), own.Target.Name, display.Number(own.Throughput.Center),
		r.Unit(), display.Ratio(own.Versus(winner.Summary).Ratio), display.Number(winner.Throughput.Center), winner.Target.Name)
	best, _ := s.engine.best(r)
	if _, lost := beatenBy(best, rivals); !lost {
		loss += fmt.Sprintf(" %s is first or tied, at %s.", best.Target.Name, display.Number(best.Throughput.Center))
	}
	return loss
}

func errorsInCase(t results.Target) (count int64) {
	for _, samples := range t.Samples {
		for _, sample := range samples {
			for _, failure := range sample.Errors {
				count += failure.Count
			}
		}
	}
	return count
}

func (s standing) sentence() string {
	total := s.first + s.tied + len(s.losses)
	if total <= 1 { // the verdict says it better
		return ""
	}
	return fmt.Sprintf("Of %s on SQLite at equal durability, %s is %s.", display.Count(total, "operation"), s.engine.subject,
		tally([]string{"first in %d", "tied for first in %d", "behind in %d"}, s.first, s.tied, len(s.losses)))
}
