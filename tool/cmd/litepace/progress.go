package main

import (
	"fmt"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/litepace/litepace/tool/internal/bench/runner"
)

// progress shows a bar on a terminal, and a line for each step anywhere else.
// It draws only when called, which is never during a round.
type progress struct {
	out  *os.File
	bar  *progressbar.ProgressBar
	step string
}

func newProgress(out *os.File) *progress { return &progress{out: out} }

func (p *progress) show(now runner.Progress) {
	if term.IsTerminal(int(p.out.Fd())) {
		p.draw(now)
	} else if now.Step != p.step {
		fmt.Fprintf(p.out, "%3.0f%% %s\n", 100*now.Done.Seconds()/now.Total.Seconds(), now.Step)
	}
	p.step = now.Step
}

func (p *progress) draw(now runner.Progress) {
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(now.Total.Milliseconds(),
			progressbar.OptionSetWriter(p.out),
			progressbar.OptionSetWidth(15),
			progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionClearOnFinish(),
		)
	}
	p.bar.Describe(now.Step)
	_ = p.bar.Set64(now.Done.Milliseconds()) // a bar that cannot be drawn must not end the run
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
