// Package workload reads workload files, whose format docs/workloads.md describes.
package workload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

// Workload is a workload file. In one that [Parse] returns, every default is
// filled in and there is at least one case.
type Workload struct {
	Name        string   `toml:"name"`
	Description string   `toml:"description"`
	Clients     *int     `toml:"clients"`
	Rate        *float64 `toml:"rate"`
	Source
	Settings
	Lineup
	OwnTargets []Tuning          `toml:"target"`
	Variants   []Tuning          `toml:"variant"`
	Data       map[string]Source `toml:"data"`
	Operations []Operation       `toml:"operation"`
	Cases      []Case            `toml:"case"`
}

// Source says where the data comes from: a file to copy, SQL to run, or both.
type Source struct {
	Database string         `toml:"database"`
	Setup    string         `toml:"setup"`
	Postgres PostgresSource `toml:"postgres"`

	// Place is the table that has these keys.
	Place Place `toml:"-"`
}

// Settings may be given for the whole file, and again for one case.
type Settings struct {
	Rows          int64             `toml:"rows"`
	QuickRows     int64             `toml:"quick_rows"`
	Duration      Duration          `toml:"duration"`
	QuickDuration Duration          `toml:"quick_duration"`
	WarmUp        Duration          `toml:"warm_up"`
	Rounds        int               `toml:"rounds"`
	Budget        Duration          `toml:"budget"`
	Calls         int64             `toml:"calls"`
	CutOff        *bool             `toml:"cut_off"`
	HTTP          *bool             `toml:"http"`
	Durability    target.Durability `toml:"durability"`
	Reset         *bool             `toml:"reset"`
	Check         string            `toml:"check"`
	Latency       Latency           `toml:"latency"`
}

// Operation is one thing that clients do.
type Operation struct {
	Name       string            `toml:"name"`
	Weight     *int              `toml:"weight"`
	SQL        string            `toml:"sql"`
	Args       []generate.Spec   `toml:"args"`
	Row        string            `toml:"row"`
	Batch      int               `toml:"batch"`
	QuickBatch int               `toml:"quick_batch"`
	Form       string            `toml:"form"`
	Work       Latency           `toml:"work"`
	Postgres   PostgresOperation `toml:"postgres"`
	Expect     Expect            `toml:"expect"`
	Steps      []Step            `toml:"step"`

	Place Place `toml:"-"`
}

// Expect says what a right answer looks like.
type Expect struct {
	Rows     *int64 `toml:"rows"`
	Key      string `toml:"key"`
	Checksum bool   `toml:"checksum"`
}

// Case is one mix of clients on one set of data.
type Case struct {
	Name        string `toml:"name"`
	Description string `toml:"description"`
	Data        string `toml:"data"`
	Settings
	Lineup
	Groups []Group `toml:"groups"`

	Place Place `toml:"-"`
}

// Group is a number of clients that each choose among the same operations.
type Group struct {
	// Clients is zero in a group whose size is swept.
	Clients    int      `toml:"clients"`
	Operations []string `toml:"operations"`
	// Rate is the calls a second of the whole group, or nil for a closed loop.
	Rate *float64 `toml:"rate"`
}

// WithClients returns c with n clients in each group whose size is swept or, without one, in the first.
func (c Case) WithClients(n int) Case {
	c.Groups = slices.Clone(c.Groups)
	if !slices.ContainsFunc(c.Groups, func(g Group) bool { return g.Clients == 0 }) {
		c.Groups[0].Clients = n
	}
	for i := range c.Groups {
		c.Groups[i].Clients = cmp.Or(c.Groups[i].Clients, n)
	}
	return c
}

// Operation finds an operation by name, in any letter case.
func (w *Workload) Operation(name string) (Operation, bool) {
	for _, op := range w.Operations {
		if strings.EqualFold(op.Name, name) {
			return op, true
		}
	}
	return Operation{}, false
}

// SourceOf returns the data that c runs on.
func (w *Workload) SourceOf(c Case) Source {
	if c.Data == "" {
		return w.Source
	}
	return w.Data[c.Data]
}
