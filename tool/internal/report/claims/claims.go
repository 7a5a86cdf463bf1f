// Package claims judges what the published write-ups claim by the figures of a run.
//
// Their figures come from other machines, so only ratios and rankings are
// judged. Each experiment's claims are in a file of its name.
package claims

import (
	"slices"

	"github.com/litepace/litepace/tool/internal/report/stats"
)

// Verdict is what a run says of a claim.
type Verdict string

// The verdicts.
const (
	Reproduced    Verdict = "reproduced"
	NotReproduced Verdict = "not reproduced"
	Inconclusive  Verdict = "inconclusive"
)

// Claim is a published claim, judged. It is reproduced if all its checks are, and not if any is not.
type Claim struct {
	Experiment, Text string
	// Published gives the write-up's figures, for context.
	Published string
	Verdict   Verdict
	Checks    []Check
}

// Check is one part of a claim, with the figures that decide it.
type Check struct {
	Verdict Verdict
	Figures string
}

// Answer is what a run says of a question that a write-up left open.
type Answer struct {
	Question  string
	Sentences []string
}

type writeUp struct {
	experiment string
	claims     []claim
	questions  []question
}

type claim struct {
	text, published string
	check           func(*evidence)
}

type question struct {
	text   string
	answer func(*evidence) []string
}

var writeUps = []writeUp{server, pragmas, prepared, http, updates}

// Judge returns the claims and questions of the experiments that the rankings are from.
func Judge(rankings []stats.Ranking, cores int) (claims []Claim, answers []Answer) {
	for _, w := range writeUps {
		own := slices.DeleteFunc(slices.Clone(rankings), func(r stats.Ranking) bool { return r.Case.Experiment != w.experiment })
		if len(own) == 0 {
			continue
		}
		for _, c := range w.claims {
			ev := &evidence{rankings: own, cores: cores}
			c.check(ev)
			for _, gap := range ev.gaps() {
				ev.note(Inconclusive, "%s", gap)
			}
			claims = append(claims, Claim{
				Experiment: w.experiment, Text: c.text, Published: "Published: " + c.published + ".",
				Verdict: overall(ev.checks), Checks: ev.checks,
			})
		}
		for _, q := range w.questions {
			ev := &evidence{rankings: own, cores: cores}
			sentences := q.answer(ev)
			answers = append(answers, Answer{Question: q.text, Sentences: append(sentences, ev.gaps()...)})
		}
	}
	return claims, answers
}

func overall(checks []Check) Verdict {
	for _, verdict := range []Verdict{NotReproduced, Inconclusive, Reproduced} {
		if slices.ContainsFunc(checks, func(c Check) bool { return c.Verdict == verdict }) {
			return verdict
		}
	}
	return Inconclusive
}
