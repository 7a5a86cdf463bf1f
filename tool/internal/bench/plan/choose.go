package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

// choice is the names that the user asked for, and those that were on offer.
type choice struct {
	what    string
	wanted  []string
	offered []string
}

func newChoice(what string, wanted []string) *choice { return &choice{what: what, wanted: wanted} }

// admits reports whether something with these names is wanted. With no names wanted, all are.
func (c *choice) admits(names ...string) bool {
	admitted := len(c.wanted) == 0
	for _, name := range names {
		if name != "" && !containsFold(c.offered, name) {
			c.offered = append(c.offered, name)
		}
		admitted = admitted || containsFold(c.wanted, name)
	}
	return admitted
}

func (c *choice) unknown() error {
	for _, name := range c.wanted {
		if containsFold(c.offered, name) {
			continue
		}
		// A list of all variants would run to hundreds, so only those of the family named are given.
		family, _, _ := strings.Cut(strings.ToLower(name), "/")
		near := slices.DeleteFunc(slices.Clone(c.offered), func(other string) bool {
			return strings.Contains(other, "/") && !strings.HasPrefix(strings.ToLower(other), family+"/")
		})
		return fmt.Errorf("unknown %s %q; choose from %s", c.what, name, strings.Join(near, ", "))
	}
	return nil
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// chooseTargets keeps the lineup's targets that are wanted by name or by family,
// and adds, in every variant, any other known target that is wanted.
func chooseTargets(w *workload.Workload, lineup workload.Lineup, targets *choice) ([]target.Config, error) {
	known, err := w.KnownTargets()
	if err != nil {
		return nil, err
	}
	listed, err := w.Configs(lineup)
	if err != nil {
		return nil, err
	}
	for _, config := range known {
		inLineup := slices.ContainsFunc(listed, func(c target.Config) bool { return c.Name == config.Name || c.Family() == config.Name })
		if targets.admits(config.Name) && len(targets.wanted) > 0 && !inLineup {
			lineup.Targets = append(slices.Clone(lineup.Targets), config.Name)
		}
	}
	configs, err := w.Configs(lineup)
	return slices.DeleteFunc(configs, func(c target.Config) bool { return !targets.admits(c.Name, c.Family()) }), err
}

// chooseBaselines returns those of the named targets that run. It falls back on
// the recipe, and then on the first target that is not the library.
func chooseBaselines(targets []target.Config, named []string) (chosen []string) {
	for _, c := range targets {
		if containsFold(named, c.Name) {
			chosen = append(chosen, c.Name)
		}
	}
	if chosen != nil {
		return chosen
	}
	for _, suits := range []func(target.Config) bool{
		func(c target.Config) bool { return c.Family() == target.Baseline },
		func(c target.Config) bool { return !c.IsLitepace() && c.Driver != target.NoDatabase },
	} {
		if i := slices.IndexFunc(targets, suits); i >= 0 {
			return []string{targets[i].Name}
		}
	}
	return []string{target.Baseline}
}
