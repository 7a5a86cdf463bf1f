package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

const (
	// maxTargets bounds a case's worker processes, which are all alive at once.
	maxTargets = 160
	maxPool    = 1024
	maxSweep   = 32
)

// Lineup says who takes part. It may be given for the whole file, and again for one case.
type Lineup struct {
	// Targets each run in every variant, at every point of the sweep.
	Targets []string `toml:"targets"`
	// References run once, as they are.
	References []string `toml:"references"`
	Baseline   string   `toml:"baseline"`
	// Baselines replaces Baseline by whichever of these is the fastest in the run.
	Baselines []string `toml:"baselines"`
	Sweep     Sweep    `toml:"sweep"`
}

// Sweep lists values to try, in every combination.
type Sweep struct {
	Clients  []int  `toml:"clients"`
	Pool     []int  `toml:"pool"`
	Prepared []bool `toml:"prepared"`
	// Pragmas holds numbers, words and booleans, by the name of the PRAGMA.
	Pragmas map[string][]any `toml:"pragmas"`
}

// Tuning is a [[target]] or a [[variant]] table: changes to its base.
type Tuning struct {
	Name string `toml:"name"`
	// Base is a target for a target, and an earlier variant or nothing for a variant.
	Base string `toml:"base"`
	// Plain first drops all tuning but the size of the pool.
	Plain       bool     `toml:"plain"`
	Pragmas     []string `toml:"pragmas"`
	API         string   `toml:"api"`
	Autocommit  *bool    `toml:"autocommit"`
	Mode        string   `toml:"mode"`
	Pool        *int     `toml:"pool"`
	WritePool   *int     `toml:"write_pool"`
	Dedicated   *bool    `toml:"dedicated"`
	Prepared    *bool    `toml:"prepared"`
	Immediate   *bool    `toml:"immediate"`
	SharedCache *bool    `toml:"shared_cache"`
	Mutex       *bool    `toml:"mutex"`
	// Server holds settings of the PostgreSQL server.
	Server map[string]string `toml:"server"`
}

func (l Lineup) or(fallback Lineup) Lineup {
	if l.Targets == nil && l.References == nil {
		l.Targets, l.References = fallback.Targets, fallback.References
		if l.Baseline == "" && l.Baselines == nil {
			l.Baseline, l.Baselines = fallback.Baseline, fallback.Baselines
		}
	}
	if s := l.Sweep; s.Clients == nil && s.Pool == nil && s.Prepared == nil && s.Pragmas == nil {
		l.Sweep = fallback.Sweep
	}
	return l
}

func defaultLineup() (l Lineup) {
	for _, preset := range target.Presets() {
		if preset.Default {
			l.Targets = append(l.Targets, preset.Name)
		}
	}
	return l
}

var modes = map[string]target.Mode{
	"read-write": "", "read-only": target.ReadOnly, "immutable": target.Immutable, "memory": target.Memory,
}

func (t Tuning) apply(c target.Config) (target.Config, error) {
	if t.Plain {
		c = target.Config{Name: c.Name, Driver: c.Driver, API: c.API, PostgreSQL: c.PostgreSQL, Pool: c.Pool, Prepared: c.IsLitepace()}
	}
	for _, text := range t.Pragmas {
		pragma, err := target.ParsePragma(text)
		if err != nil {
			return c, err
		}
		c = c.With(pragma)
	}
	if t.API != "" {
		if c.API = target.API(strings.ToLower(t.API)); !slices.Contains(target.APIs[c.Driver], c.API) {
			return c, fmt.Errorf("api is %q, but the other interfaces of %s are %q", t.API, c.Driver, target.APIs[c.Driver])
		}
	}
	if t.Mode != "" {
		mode, ok := modes[strings.ToLower(t.Mode)]
		if !ok {
			return c, fmt.Errorf("mode is %q; choose from %s", t.Mode, strings.Join(slices.Sorted(maps.Keys(modes)), ", "))
		}
		if c.Mode = mode; mode == target.Immutable || mode == target.Memory {
			// Neither has a WAL, so only one that this table asks for can fail to take.
			c.Pragmas = slices.DeleteFunc(slices.Clone(c.Pragmas), func(p target.Pragma) bool {
				return p.Name == "journal_mode" && !strings.Contains(strings.ToLower(strings.Join(t.Pragmas, " ")), p.Name)
			})
		}
	}
	c.Pool, c.WritePool = *cmp.Or(t.Pool, &c.Pool), *cmp.Or(t.WritePool, &c.WritePool)
	c.Dedicated, c.Prepared = *cmp.Or(t.Dedicated, &c.Dedicated), *cmp.Or(t.Prepared, &c.Prepared)
	c.Immediate, c.SharedCache = *cmp.Or(t.Immediate, &c.Immediate), *cmp.Or(t.SharedCache, &c.SharedCache)
	c.Autocommit = *cmp.Or(t.Autocommit, &c.Autocommit)
	if len(t.Server) > 0 {
		settings := maps.Collect(maps.All(c.Server))
		maps.Copy(settings, t.Server)
		c.Server = settings
	}
	if t.Prepared != nil && !*t.Prepared {
		c.StatementCache = 0
	}
	if t.Mutex != nil {
		c.NoMutex = !*t.Mutex
	}
	return c, cmp.Or(within("pool", c.Pool, 0, maxPool), within("write_pool", c.WritePool, 0, maxPool))
}

// KnownTargets returns the built-in targets, and then the file's own.
func (w *Workload) KnownTargets() ([]target.Config, error) {
	if err := within("the number of [[target]] tables", len(w.OwnTargets), 0, maxTargets); err != nil {
		return nil, err
	}
	var known []target.Config
	names := nameSet{}
	for _, preset := range target.Presets() {
		known, names[preset.Name] = append(known, preset.Config), true
	}
	for i, own := range w.OwnTargets {
		base, baseErr := findTarget(known, own.Base)
		config, err := own.apply(base)
		if own.Base == "" {
			baseErr = errors.New(`base is missing; name the target that it changes, as in base = "mattn"`)
		}
		if err := cmp.Or(names.add(own.Name), baseErr, err); err != nil {
			return nil, fmt.Errorf("target %s: %w", label(own.Name, i), err)
		}
		config.Name = own.Name
		known = append(known, config)
	}
	return known, nil
}

func findTarget(known []target.Config, name string) (target.Config, error) {
	var names []string
	for _, config := range known {
		if strings.EqualFold(config.Name, name) {
			return config, nil
		}
		names = append(names, config.Name)
	}
	return target.Config{}, fmt.Errorf("unknown target %q; choose from %s", name, strings.Join(names, ", "))
}

// Configs returns every target of the lineup, in every variant and at every point of its sweep.
func (w *Workload) Configs(l Lineup) ([]target.Config, error) {
	known, err := w.KnownTargets()
	if err != nil {
		return nil, err
	}
	axes, err := w.axes(l.Sweep)
	if err != nil {
		return nil, err
	}
	var all []target.Config
	for i, name := range slices.Concat(l.Targets, l.References) {
		config, err := findTarget(known, name)
		if err != nil {
			return nil, err
		}
		configs := []target.Config{config}
		for _, axis := range axes {
			if i >= len(l.Targets) {
				break
			}
			if configs, err = cross(configs, axis); err != nil {
				return nil, err
			}
		}
		all = append(all, configs...)
		if len(all) > maxTargets {
			return nil, errTooManyTargets
		}
	}
	names := nameSet{}
	for _, config := range all {
		if err := names.add(config.Name); err != nil {
			return nil, fmt.Errorf("target %q: %w", config.Name, err)
		}
	}
	return all, nil
}

var errTooManyTargets = fmt.Errorf("targets × variants × sweeps make more than %d targets", maxTargets)

// point is one value on an axis: tunings to apply in order, named by the last.
type point []Tuning

func cross(configs []target.Config, axis []point) (crossed []target.Config, err error) {
	if len(configs)*len(axis) > maxTargets {
		return nil, errTooManyTargets
	}
	for _, base := range configs {
		for _, p := range axis {
			config := base
			for _, tuning := range p {
				if config, err = tuning.apply(config); err != nil {
					return nil, fmt.Errorf("variant %q: %w", tuning.Name, err)
				}
			}
			config.Name += "/" + p[len(p)-1].Name
			crossed = append(crossed, config)
		}
	}
	return crossed, nil
}

func (w *Workload) axes(sweep Sweep) ([][]point, error) {
	variants, err := w.variantAxis()
	if err != nil {
		return nil, err
	}
	var pools, preparations []point
	for _, size := range sweep.Pool {
		if err := within("sweep.pool", size, 1, maxPool); err != nil {
			return nil, err
		}
		pools = append(pools, point{{Name: fmt.Sprint("pool=", size), Pool: &size}})
	}
	for _, prepared := range sweep.Prepared {
		name := map[bool]string{false: "raw", true: "prepared"}[prepared]
		preparations = append(preparations, point{{Name: name, Prepared: &prepared}})
	}
	axes := [][]point{variants, preparations, pools}
	for _, name := range slices.Sorted(maps.Keys(sweep.Pragmas)) {
		var axis []point
		for _, value := range sweep.Pragmas[name] {
			setting := strings.ToLower(fmt.Sprint(name, "=", value))
			axis = append(axis, point{{Name: setting, Pragmas: []string{setting}}})
		}
		axes = append(axes, axis)
	}
	return slices.DeleteFunc(axes, func(axis []point) bool { return len(axis) == 0 }), nil
}

func (w *Workload) variantAxis() (axis []point, err error) {
	if err := within("the number of [[variant]] tables", len(w.Variants), 0, maxTargets); err != nil {
		return nil, err
	}
	names := nameSet{}
	for i, variant := range w.Variants {
		if err := names.add(variant.Name); err != nil {
			return nil, fmt.Errorf("variant %s: %w", label(variant.Name, i), err)
		}
		var inherited point
		if variant.Base != "" {
			base := slices.IndexFunc(w.Variants[:i], func(v Tuning) bool { return strings.EqualFold(v.Name, variant.Base) })
			if base < 0 {
				return nil, fmt.Errorf("variant %q: its base, %q, is not a variant above it", variant.Name, variant.Base)
			}
			inherited = axis[base]
		}
		axis = append(axis, append(slices.Clone(inherited), variant))
	}
	return axis, nil
}

func (w *Workload) validateLineup(l Lineup) error {
	if err := within("the length of sweep.clients", len(l.Sweep.Clients), 0, maxSweep); err != nil {
		return err
	}
	if len(slices.Compact(slices.Sorted(slices.Values(l.Sweep.Clients)))) < len(l.Sweep.Clients) {
		return errors.New("sweep.clients has a number twice")
	}
	configs, err := w.Configs(l)
	if err != nil {
		return err
	}
	if len(configs) == 0 {
		return errors.New("targets is empty")
	}
	if l.Baseline != "" && l.Baselines != nil {
		return errors.New("give baseline or baselines, not both")
	}
	for _, name := range l.BaselineNames() {
		if _, err := findTarget(configs, name); err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
	}
	return nil
}

// BaselineNames returns the targets that may be the baseline, or none if the file leaves that open.
func (l Lineup) BaselineNames() []string {
	if l.Baseline != "" {
		return []string{l.Baseline}
	}
	return l.Baselines
}
