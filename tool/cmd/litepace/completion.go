package main

import (
	"fmt"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/litepace/litepace/tool/experiments"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (*completionCommand) Help() string {
	return examples(
		example{"For bash", "completion bash >> ~/.bashrc"},
		example{"For zsh, after its compinit", "completion zsh >> ~/.zshrc"},
		example{"For fish", "completion fish > ~/.config/fish/completions/litepace.fish"},
	)
}

// Each hook has the shell ask the litepace on its PATH, so it outlasts upgrades.
// The library's own hooks name an executable, and never fall back to file names.
var completionHooks = map[string]string{
	"bash": "complete -o default -C litepace litepace",
	"zsh":  "autoload -U bashcompinit && bashcompinit && complete -o default -C litepace litepace",
	"fish": "complete -c litepace -a '(env COMP_LINE=(commandline -cp) litepace)'",
}

func (c *completionCommand) Run() error {
	_, err := fmt.Println(completionHooks[c.Shell])
	return err
}

// answerShell prints the completions and exits, if it was a hook that ran the command.
func answerShell(parser *kong.Kong) {
	var targets []string
	for _, preset := range target.Presets() {
		targets = append(targets, preset.Name)
	}
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]complete.Predictor{
		"experiment": complete.PredictSet(experiments.Names()...),
		"target":     complete.PredictSet(targets...),
	}))
}
