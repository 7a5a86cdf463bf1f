package model

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator makes one program. Each program leaves out many of the features, so that
// those that remain meet often, and so that one fault does not hide all others.
type generator struct {
	*rand.Rand
	features   map[string]bool
	density    int // the percentage of features that the program has
	tables     []string
	favourites []template // repeated until the library treats them as hot
}

const (
	rounds    = 30
	maxTables = 7
)

// The search for an order grows with the factorial of these.
const (
	maxCalls      = 6
	maxGoroutines = 4
)

func generate(seed uint64) program {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), features: map[string]bool{}}
	g.density = pick(g, 25, 50, 75)
	p := program{solo(call{Via: pick(g, viaExec, viaMaintain, viaProcess), Script: g.firstSchema()})}
	g.favourites = several(g.between(1, 2), g.favourite)
	bursts := pick(g, 10, 30, 90) // percent of the rounds
	for len(p) < rounds {
		switch {
		case g.chance(bursts):
			p = append(p, g.burst())
		case g.chance(15):
			p = append(p, g.surprise()...)
		default:
			p = append(p, g.mixedRound())
		}
	}
	check := call{Via: viaProcess, Script: []statement{reading("PRAGMA integrity_check")}}
	return g.watchSome(append(p, solo(call{Via: viaClose}), solo(check)))
}

func solo(c call) round { return round{calls: []call{c}} }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) between(least, most int) int { return least + g.IntN(most-least+1) }

// has decides once for each program whether it has a feature.
func (g *generator) has(feature string) bool {
	if _, decided := g.features[feature]; !decided {
		g.features[feature] = g.chance(g.density)
	}
	return g.features[feature]
}

// sometimes is a chance that only programs with the feature get.
func (g *generator) sometimes(feature string, percent int) bool {
	return g.has(feature) && g.chance(percent)
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func several[T any](n int, one func() T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = one()
	}
	return all
}

// surprise changes the schema behind the back of the library's connections,
// and follows that at once with a statement whose meaning depends on the change.
func (g *generator) surprise() []round {
	change := call{Via: pick(g, viaMaintain, viaProcess)}
	table := g.table()
	switch {
	case len(g.tables) < maxTables && g.chance(35):
		change.Script = g.newTables(2)
		table = pick(g, g.tables[len(g.tables)-2:]...)
	case g.chance(50):
		change.Script = g.someIndexes(table)
	default:
		change.Script = []statement{g.schemaChange(table)}
	}
	probe := call{Via: pick(g, viaExec, viaSQLExec)}
	switch g.IntN(6) {
	case 0, 1:
		probe.Script = []statement{g.dropTable(table)}
	case 2:
		probe.Script = []statement{g.schemaChange(table)}
	case 3, 4:
		probe.Script = []statement{g.fill(g.upsert(table))}
	default:
		probe = call{Via: pick(g, viaSelect, viaEach, viaSQLQuery), Script: []statement{g.readTable(table)}}
	}
	return []round{solo(change), solo(g.maybePrepared(probe))}
}

func (g *generator) burst() round {
	return round{queued: true, calls: several(maxCalls, func() call {
		return g.maybePrepared(call{Via: pick(g, viaExec, viaSQLExec), Script: []statement{g.fill(pick(g, g.favourites...))}})
	})}
}

func (g *generator) mixedRound() round {
	r := round{queued: g.chance(60), calls: several(g.between(1, maxCalls-1), g.call)}
	if g.sometimes("Close", 5) {
		r.calls = slices.Insert(r.calls, g.IntN(len(r.calls)+1), call{Via: viaClose})
	}
	return r
}

func (g *generator) call() call {
	switch {
	case g.sometimes("Backup", 2):
		return call{Via: viaBackup}
	case g.sometimes("second process", 8):
		return call{Via: viaProcess, Script: g.migration(), NoKeys: g.sometimes("orphans", 50)}
	case g.sometimes("Maintain", 8):
		if g.chance(50) {
			return call{Via: viaMaintain, Script: g.migration()}
		}
		return g.transaction(viaMaintain, func() call { return call{Via: viaSQLExec, Script: g.migration()} })
	}
	c := g.ordinaryCall()
	c.Alone = g.sometimes("Alone", 15) && alone != nil
	if g.sometimes("cancellation", 15) {
		c.CancelAt = g.between(1, 8)
	}
	return c
}

func (g *generator) ordinaryCall() call {
	switch n := g.IntN(100); {
	case n < 3:
		return g.loopWithRollback()
	case n < 25:
		return g.writeCallback()
	case n < 32:
		return g.transaction(viaBeginTx, g.sqlCall)
	case n < 37:
		return g.transaction(viaRead, func() call { return g.snapshotCall(viaGet, viaSelect, viaEach) })
	case n < 40:
		return g.transaction(viaBeginRead, func() call { return g.snapshotCall(viaSQLQuery) })
	case n < 55:
		return g.maybePrepared(g.sqlCall())
	case g.sometimes("savepoints", 3):
		return g.savepoint()
	default:
		return g.querierCall()
	}
}

func (g *generator) transaction(via entry, step func() call) call {
	c := call{Via: via, Body: several(g.between(1, 4), step), GivesUp: g.chance(30)}
	if g.chance(20) {
		c.Ending = fails
		if (via == viaWrite || via == viaRead) && g.chance(30) {
			c.Ending = panics
		}
	}
	return c
}

func (g *generator) writeCallback() call {
	c := g.transaction(viaWrite, func() call {
		if g.sometimes("savepoints", 15) {
			return g.savepoint()
		}
		return g.writeStep()
	})
	if g.sometimes("shared Tx", 40) {
		shared := call{Via: viaGoroutines, Body: several(g.between(2, maxGoroutines), g.sharedStep)}
		if shared.mayDrop() {
			shared.stopStreaming()
		}
		c.Body = slices.Insert(c.Body, g.IntN(len(c.Body)+1), shared)
		c.Dawdles = g.chance(70)
	}
	return c
}

func (c call) mayDrop() bool {
	query, _ := c.text()
	return strings.Contains(query, "DROP ") || slices.ContainsFunc(c.Body, call.mayDrop)
}

// stopStreaming is needed since SQLite drops nothing while a query is open on the connection,
// and the reference runs the goroutines of a Tx one after another.
func (c *call) stopStreaming() {
	if c.Via == viaEach {
		c.Via, c.Breaks = viaSelect, false
	}
	for i := range c.Body {
		c.Body[i].stopStreaming()
	}
}

// loopWithRollback undoes a nested Write while its transaction is in the middle of a query.
func (g *generator) loopWithRollback() call {
	note := call{Via: viaExec, Script: []statement{{SQL: "INSERT INTO log(what) VALUES ('undone')", Effect: inserts, Table: "log"}}}
	loop := call{Via: viaEach, Script: []statement{g.readTable(g.table())}, Body: []call{{Via: viaWrite, Body: []call{note}, Ending: fails}}}
	return call{Via: viaWrite, Body: []call{loop}, GivesUp: true}
}

// sharedStep favours single writes, since it takes two of those at once to lose one.
func (g *generator) sharedStep() call {
	switch g.IntN(3) {
	case 0:
		return call{Via: viaExec, Script: []statement{g.fill(g.write())}}
	case 1:
		return call{Via: viaGet, Script: []statement{g.returning()}}
	default:
		c := g.writeStep()
		// Between the rows of a loop the other goroutines may write, so only its first row is one step.
		c.Breaks = c.Breaks || c.Via == viaEach
		return c
	}
}

func (g *generator) writeStep() call {
	switch {
	case g.sometimes("nesting", 15):
		return g.transaction(viaWrite, g.writeStep)
	case g.chance(2):
		return call{Via: viaOuterDB, Script: []statement{g.fill(g.write())}}
	default:
		return g.querierCall()
	}
}

func (g *generator) savepoint() call {
	verb := pick(g, "SAVEPOINT", "SAVEPOINT", "ROLLBACK TO", "RELEASE")
	return call{Via: viaExec, Script: []statement{{SQL: verb + " mine", Refusal: needsWrite}}}
}

// querierCall makes a call that both a DB and a Tx take.
func (g *generator) querierCall() call {
	switch {
	case g.sometimes("bulk", 8):
		return g.insertMany(g.table())
	case g.sometimes("bulk", 5):
		return g.updateMany(g.table())
	case g.chance(50):
		return call{Via: viaExec, Script: g.script()}
	default:
		via := pick(g, viaGet, viaGet, viaSelect, viaEach)
		return call{Via: via, Script: g.query(), Breaks: via == viaEach && g.chance(30)}
	}
}

func (g *generator) maybePrepared(c call) call {
	c.Prepared = (c.Via == viaSQLExec || c.Via == viaSQLQuery) && len(c.Script) == 1 && g.sometimes("prepared statements", 60)
	return c
}

func (g *generator) sqlCall() call {
	if g.chance(50) {
		return call{Via: viaSQLExec, Script: g.script()}
	}
	return call{Via: viaSQLQuery, Script: g.query()}
}

func (g *generator) snapshotCall(vias ...entry) call {
	s := g.read()
	if g.chance(10) {
		s = g.returning()
	}
	return call{Via: pick(g, vias...), Script: []statement{s}}
}

func (g *generator) query() []statement {
	switch {
	case g.sometimes("refusals", 2):
		return []statement{reading("SELECT 1"), reading("SELECT 2")}
	case g.chance(50):
		return []statement{g.returning()}
	default:
		return []statement{g.read()}
	}
}

func (g *generator) script() []statement {
	return several(pick(g, 1, 1, 1, 2, 3), func() statement {
		switch {
		case g.sometimes("refusals", 3):
			return g.forbidden()
		case g.sometimes("temporary objects", 10):
			return g.temporary()
		case g.sometimes("pragmas", 6):
			return g.pragma()
		case g.sometimes("schema changes", 20):
			return g.schemaChange(g.table())
		default:
			return g.fill(g.anyWrite())
		}
	})
}

func (g *generator) migration() []statement {
	if g.sometimes("rebuilds", 20) {
		return g.rebuild(g.table())
	}
	return several(g.between(1, 2), func() statement {
		if g.chance(60) {
			return g.schemaChange(g.table())
		}
		return g.fill(g.anyWrite())
	})
}
