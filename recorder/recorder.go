// Package recorder writes a workload file for the litepace command from the
// statements that a running application makes. It never sees argument values.
package recorder

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/litepace/litepace"
)

// These bound the memory. What exceeds them is counted, and the file says how much.
const (
	maxShapes    = 10_000
	maxOpen      = 10_000
	maxSteps     = 100    // in a transaction, where repetitions in a row count once
	maxRepeats   = 10_000 // in a transaction, as a workload allows
	maxTextBytes = 64 << 10
	maxKeptBytes = 64 << 20
)

// Recorder counts statements and transactions by their shape. The zero value is ready,
// and safe for concurrent use. It takes a lock for each statement, so record for a while, not for good.
type Recorder struct {
	mu        sync.Mutex
	shapes    map[string]*shape
	open      map[uint64]*transaction
	keptBytes int
	dropped   int64
}

// shape is a statement or a transaction, and how often it ran.
type shape struct {
	steps []step
	calls int64
}

type step struct {
	statement
	runs int64 // in all calls together
}

type transaction struct {
	steps   []step
	spoiled bool // it is too large, or a part of it cannot be replayed
}

// Trace is for [litepace.Options.Trace] of one database. It leaves out what failed, and what changes the schema.
func (r *Recorder) Trace(_ context.Context, event litepace.TraceEvent) {
	failed := event.Err != nil && !errors.Is(event.Err, sql.ErrNoRows)
	var seen transaction
	if event.SQL != "" && !failed {
		seen = stepsOf(event)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shapes == nil {
		r.shapes, r.open = map[string]*shape{}, map[uint64]*transaction{}
	}
	t := r.open[event.Transaction]
	switch {
	case event.SQL == "":
		if delete(r.open, event.Transaction); t != nil && event.Err == nil && event.Call != "Maintain" {
			r.count(*t)
		}
	case event.Transaction == 0:
		r.count(seen)
	case t != nil:
		t.extend(seen)
	case len(r.open) < maxOpen:
		r.open[event.Transaction] = &seen
	default:
		r.dropped++
	}
}

func stepsOf(event litepace.TraceEvent) (t transaction) {
	if len(event.SQL) > maxTextBytes {
		return transaction{spoiled: true}
	}
	runs := int64(1)
	if event.Call == "InsertMany" || event.Call == "UpdateMany" { // the SQL is that of one row
		runs = max(event.Rows, 1)
	}
	for _, s := range statements(event.SQL) {
		t.extend(transaction{steps: []step{{s, runs}}})
	}
	return t
}

func (t *transaction) extend(more transaction) {
	t.spoiled = t.spoiled || more.spoiled
	for _, s := range more.steps {
		switch last := len(t.steps) - 1; {
		case last >= 0 && t.steps[last].statement == s.statement:
			t.steps[last].runs += s.runs
		case len(t.steps) < maxSteps:
			t.steps = append(t.steps, s)
		default:
			t.spoiled = true
		}
	}
}

func (r *Recorder) count(t transaction) {
	if len(t.steps) == 0 && !t.spoiled {
		return
	}
	var key strings.Builder
	for _, s := range t.steps {
		fmt.Fprint(&key, len(s.sql), s.runs > 1, s.sql)
	}
	known := r.shapes[key.String()]
	switch {
	case t.spoiled, known == nil && (len(r.shapes) == maxShapes || r.keptBytes > maxKeptBytes):
		r.dropped++
	case known == nil:
		r.shapes[key.String()] = &shape{t.steps, 1}
		r.keptBytes += 2 * key.Len()
	default:
		known.calls++
		for i, s := range t.steps {
			known.steps[i].runs += s.runs
		}
	}
}
