// Package indexes finds the indexes that make a workload faster, by timing its calls on a copy of its data.
//
// One connection makes the same calls under each set of indexes, and undoes their writes. That is
// precise enough to weigh a single index against the writes that it slows, which a race of
// processes is not. It says nothing of drivers or concurrency, so tune confirms the whole set in a race.
package indexes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Advice is what a search found.
type Advice struct {
	// Indexes are those that pay.
	Indexes []Index
	// Gain is how many times as fast the workload's calls were with them, on one connection.
	Gain       float64
	Operations []Operation
	// Refused would have paid, but changed an answer.
	Refused []Refusal
	Unused  []Unused
	// Tried counts the candidates that were built.
	Tried int
	// Unfinished says why the search ended early, if it did.
	Unfinished string
}

// Index is one to add.
type Index struct {
	// Key is its table and terms, and SQL makes it.
	Key, SQL string
	Bytes    int64
	// Serves names the operations that read it.
	Serves []string
}

// Operation is the mean time of a call without and with the indexes.
type Operation struct {
	Name string
	// Share is its part of the calls of the group of clients with that position.
	Group         int
	Share         float64
	Writes        bool
	Before, After time.Duration
	// Slow says that not even one call ended in time, so that Before is only a lower bound.
	Slow bool
	// Unchecked says that its answers could not be compared, because it is Slow or they vary by themselves.
	Unchecked bool
	// Reordered says that the same rows now come in another order, which its SQL leaves open.
	Reordered bool
}

// Refusal is an index with which an operation returns or changes other rows.
type Refusal struct {
	Key, Operation string
	// Gain is how many times as fast that operation would be, compared with the advice.
	Gain float64
}

// Unused is an index of the database that no operation reads, with the advice followed.
type Unused struct {
	Name string
	// Replaced says that the workload read it before. ForeignKey says that deleting a parent row would.
	Replaced, ForeignKey bool
}

// Script returns the SQL to run, which is empty if there is nothing to gain. It may only gather statistics.
func (a *Advice) Script() string {
	if a.Gain <= 1 {
		return ""
	}
	var script strings.Builder
	for _, index := range a.Indexes {
		script.WriteString(index.SQL + "\n")
	}
	return script.String() + "ANALYZE;\n"
}

// Find searches until the deadline, and then advises the best that it has seen. It spoils the database at path.
func Find(ctx context.Context, path string, job loadgen.Job, deadline time.Time) (advice *Advice, err error) {
	return find(ctx, path, job, deadline, stopwatch)
}

func find(ctx context.Context, path string, job loadgen.Job, deadline time.Time, timer timer) (advice *Advice, err error) {
	err = userdb.With(ctx, userdb.URI(path, ""), func(conn *sqlite3.Conn) error {
		s := &search{lab: lab{conn: conn, timer: timer}, operations: operationsOf(job), deadline: deadline}
		if err := s.open(); err != nil {
			return err
		}
		bounded, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		conn.SetInterrupt(bounded)
		err := s.run(bounded)
		conn.SetInterrupt(ctx)

		var unfinished string
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && bounded.Err() != nil:
			unfinished = "its part of the budget ran out"
		case errors.Is(err, sqlite3.FULL):
			unfinished = "the disk is full"
		case errors.Is(err, sqlite3.ERROR): // as when ANALYZE needs the application's collation
			unfinished = "SQLite said: " + userdb.Message(err)
		case err != nil:
			return err
		}
		advice = s.advice()
		advice.Unfinished = unfinished
		return nil
	})
	return advice, err
}

func (s *search) advice() *Advice {
	a := &Advice{Gain: 1, Tried: len(s.built)}
	if s.original == nil {
		return a
	}
	best := s.original
	if s.best != nil && s.best.wrong == nil && s.gain(s.best) >= leastGain {
		best, a.Gain = s.best, s.gain(s.best)
	}
	// The names that the candidates had in the copy may be numbered for others that are left out.
	names := schema.Schema{Objects: s.schema.Objects[:s.objects:s.objects]}
	for _, c := range best.set {
		sql := c.Table.CreateIndex(&schema.Index{Name: names.ReserveIndexName(c.Table, c.Terms), Terms: c.Terms})
		a.Indexes = append(a.Indexes, Index{Key: c.Key(), SQL: sql, Bytes: c.bytes, Serves: s.readers(best, c.name)})
	}
	for i, op := range s.operations {
		before, after := s.original.timings[i], best.timings[i]
		a.Operations = append(a.Operations, Operation{
			Name: op.Name, Group: op.group, Share: op.share, Writes: op.Statement.Writes,
			Before: before.mean, After: after.mean, Slow: before.timedOut,
			Unchecked: op.unchecked && before != after, Reordered: !op.unchecked && before.order != after.order,
		})
	}
	a.Refused, a.Unused = s.refusals(best), s.unused(best)
	return a
}

func (s *search) readers(t *trial, index string) (names []string) {
	for i, op := range s.operations {
		if slices.Contains(t.timings[i].reads, index) && !slices.Contains(names, op.Name) {
			names = append(names, op.Name)
		}
	}
	return names
}

// refusals returns, for each operation, the index that would have done most for it. A covering one gains too little to be worth a note.
func (s *search) refusals(best *trial) (refusals []Refusal) {
	const worthTelling = 1.5
	for i, op := range s.operations {
		var wrong []*timing
		for _, t := range op.timings {
			covered := slices.ContainsFunc(s.built, func(c *candidate) bool {
				return c.Covering && slices.Contains(t.reads, c.name) && !slices.Contains(best.set, c)
			})
			if t.wrong && !covered && float64(best.timings[i].mean) >= worthTelling*float64(t.mean) {
				wrong = append(wrong, t)
			}
		}
		slices.SortFunc(wrong, func(a, b *timing) int { return cmp.Compare(a.mean, b.mean) })
		if len(wrong) == 0 {
			continue
		}
		var keys []string
		for _, c := range s.built {
			if slices.Contains(wrong[0].reads, c.name) && !slices.Contains(best.set, c) {
				keys = append(keys, c.Key())
			}
		}
		if keys != nil {
			refusals = append(refusals, Refusal{strings.Join(keys, " and "), op.Name, float64(best.timings[i].mean) / float64(wrong[0].mean)})
		}
	}
	return refusals
}

// unused leaves out unique indexes, which are rules too.
func (s *search) unused(best *trial) (unused []Unused) {
	for _, t := range s.schema.Tables {
		for _, index := range t.Indexes {
			if !index.Unique && s.readers(best, index.Name) == nil {
				unused = append(unused, Unused{
					Name: index.Name, Replaced: s.readers(s.original, index.Name) != nil,
					ForeignKey: slices.ContainsFunc(t.ForeignKeys, func(key *schema.ForeignKey) bool { return index.LeadsWith(key.ChildTerms()) }),
				})
			}
		}
	}
	return unused
}
