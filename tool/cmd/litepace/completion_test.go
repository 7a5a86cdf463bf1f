//go:build e2e

package main

import (
	"slices"
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	u := newUser(t)
	u.write("shop.toml", "")
	for line, want := range map[string]string{
		"litepace be":                  "bench",
		"litepace bench --qu":          "--quick",
		"litepace bench --quick pra":   "pragmas",
		"litepace bench --target zom":  "zombiezen",
		"litepace report . --format c": "csv",
		"litepace bench sh":            "shop.toml",
	} {
		got := u.inShell("fish", "litepace completion fish | source; complete -C '"+line+"'")
		if !slices.Contains(strings.Fields(got), want) {
			t.Errorf("%q completes to %q, not %q", line, got, want)
		}
	}
	// These shells complete only at a prompt, and there ask the command as fish does.
	u.wantText(u.inShell("bash", `eval "$(litepace completion bash)"; complete -p litepace`), "-o default -C 'litepace' litepace")
	u.wantText(u.inShell("zsh", `autoload -U compinit; compinit -uD; eval "$(litepace completion zsh)"; echo $_comps[litepace]`), "-o default -C litepace")
}
