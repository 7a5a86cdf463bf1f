package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/litepace/litepace/tool/internal/report/compare"
)

type compareCommand struct {
	Old string `arg:"" name:"old.json" help:"The results to compare with."`
	New string `arg:"" name:"new.json" help:"The results to judge."`

	Threshold *percentage `placeholder:"PERCENT" help:"Exit with 1 if a throughput fell significantly by more than this, or if errors appeared."`
}

func (*compareCommand) Help() string {
	return examples(
		example{"What changed between two runs", "compare before/results.json after/results.json"},
		example{"Fail a CI job if a throughput fell by more than 10%", "compare before after --threshold 10"},
	)
}

func (c *compareCommand) Run() error {
	before, err := readResults(c.Old)
	if err != nil {
		return err
	}
	after, err := readResults(c.New)
	if err != nil {
		return err
	}
	diff, err := compare.Runs(before, after)
	if err != nil {
		return err
	}
	if _, err := fmt.Print(diff.Terminal()); err != nil || c.Threshold == nil {
		return err
	}
	return diff.Check(c.Threshold.fraction)
}

// percentage is a flag such as 10 or 2.5%.
type percentage struct{ fraction float64 }

func (p *percentage) UnmarshalText(text []byte) error {
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(string(text), "%")), 64)
	if inRange := n >= 0 && n < 100; err != nil || !inRange {
		return fmt.Errorf("%q is not a percentage from 0 to below 100, such as 10%%", text)
	}
	p.fraction = n / 100
	return nil
}
