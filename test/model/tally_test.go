package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A tally counts what the test exercised, or how it failed.
type tally map[string]int

const (
	sharedCommits = "writes that joined another's commit"
	hotFailures   = "failures of a hot statement"
)

// required is what a whole run must have exercised.
var required = slices.Concat(
	[]string{sharedCommits, hotFailures, watchedChanges, wasAborted.label(), wasCancelled.label(), wasClosed.label()},
	labels([]refusal{connectionState, needsWrite, counterOnReader, scriptAsQuery, cascadingDrop, newOrphan}),
	callLabels("", viaExec, viaGet, viaSelect, viaEach, viaInsertMany, viaUpdateMany, viaSQLExec, viaSQLQuery,
		viaWrite, viaRead, viaBeginTx, viaBeginRead, viaMaintain, viaBackup, viaClose, viaProcess),
	callLabels(inTransaction, viaExec, viaGet, viaSelect, viaEach, viaInsertMany, viaUpdateMany, viaSQLExec, viaSQLQuery,
		viaWrite, viaGoroutines),
	[]string{nested.label(), preparedLabel},
)

const (
	inTransaction = " in a transaction"
	aloneLabel    = "succeeded: with Alone"
	standInLabel  = "succeeded: through stdlib"
	preparedLabel = "succeeded: sql.Stmt"
)

func callLabels(where string, entries ...entry) (all []string) {
	for _, via := range entries {
		all = append(all, via.label(where))
	}
	return all
}

func (e entry) label(where string) string { return "succeeded" + where + ": " + string(e) }
func (e exception) label() string         { return "exception: " + string(e) }
func (c class) label() string             { return "error: " + string(c) }

func labels(refusals []refusal) (all []string) {
	for _, r := range refusals {
		all = append(all, "refusal: "+string(r))
	}
	return all
}

func (t tally) count(c call, got answer, where string) {
	switch {
	case got.Err != success:
		t[got.Err.label()]++
	case c.StandIn:
		t[standInLabel]++
	case c.Prepared:
		t[preparedLabel]++
	case c.Alone:
		t[aloneLabel]++
	default:
		t[c.Via.label(where)]++
	}
	for i, step := range got.Body {
		t.count(c.Body[i], step, inTransaction)
	}
}

func (t tally) String() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&b, "%10d  %s\n", t[name], name)
	}
	return b.String()
}
