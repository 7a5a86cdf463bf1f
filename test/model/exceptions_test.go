package model

import (
	"slices"
	"strings"

	"github.com/mattn/go-sqlite3"
)

// An event is a call and the library's answer.
type event struct {
	call call
	got  answer
}

// inert reports whether the call must have changed nothing.
func (e event) inert() bool {
	query, _ := e.call.text()
	// As on SQLite, FAIL keeps the rows before it.
	mayKeep := e.call.StandIn && e.call.stateless() && strings.HasPrefix(string(e.got.Err), "code ") && !strings.Contains(query, "OR ROLLBACK")
	return e.call.onlyReads() || e.call.Via == viaClose || e.got.Err != success && !mayKeep
}

// An exception is a reason that the contract gives for an answer that SQLite alone would not.
type exception string

const (
	wasCancelled   exception = "cancelled"
	cancelledLate  exception = "cancelled, perhaps after its commit"
	wasClosed      exception = "ErrClosed"
	wasAborted     exception = "ErrAborted by another's rollback"
	sawAbortedWork exception = "rolled its group back, having seen that group's work"
)

// exceptionFor grants an exception only where the round holds its cause.
// A call that has one wrote nothing, unless it is cancelledLate.
func exceptionFor(e event, round []event) exception {
	meanwhile := func(cause func(event) bool) bool {
		return slices.ContainsFunc(round, func(o event) bool { return o.got.began != e.got.began && o.got.overlaps(e.got) && cause(o) })
	}
	closedBefore := func(o event) bool { return o.call.Via == viaClose && o.got.began < e.got.ended }
	switch {
	case !e.inert():
		return ""
	case e.call.CancelAt > 0 && e.call.Via == viaSQLQuery && !e.call.onlyReads() && (e.got.Err == cancelled || e.got.Err == commitUnknown):
		return cancelledLate
	case e.call.CancelAt > 0 && e.got.has(cancelled):
		return wasCancelled
	case e.got.Err == closed && len(e.got.Body) == 0 && slices.ContainsFunc(round, closedBefore):
		return wasClosed
	case e.wasAborted() && meanwhile(event.mayHaveRolledBack):
		return wasAborted
	case e.mayHaveRolledBack() && (meanwhile(event.wasAborted) || meanwhile(event.mayHaveRunAgain)):
		return sawAbortedWork // it may have collided with a row that its own rollback then took away
	default:
		return ""
	}
}

func (e event) mayShareCommit() bool {
	return !e.call.Alone && !e.call.onlyReads() && e.call.Via != viaMaintain && e.call.Via != viaProcess
}

func (e event) wasAborted() bool { return e.mayShareCommit() && e.got.Err == aborted }

// mayHaveRunAgain covers package stdlib, which repeats an aborted statement and tells nobody.
func (e event) mayHaveRunAgain() bool {
	return e.call.StandIn && e.call.stateless() && e.mayShareCommit()
}

func (e event) mayHaveRolledBack() bool {
	return e.mayShareCommit() && e.got.Err != success && failedWithRollback(e.call, e.got)
}

func failedWithRollback(c call, got answer) bool {
	for i, step := range got.Body {
		if failedWithRollback(c.Body[i], step) {
			return true
		}
	}
	query, _ := c.text()
	return got.Err == codeClass(sqlite3.ErrConstraintTrigger) || got.Err != success && strings.Contains(query, "OR ROLLBACK")
}

// checkClose finds a call or a connection that went on working after Close had returned.
func checkClose(round []event) *failure {
	for _, closing := range round {
		if closing.call.Via != viaClose {
			continue
		}
		if closing.got.leftWAL && !slices.ContainsFunc(round, func(e event) bool { return e.call.Via == viaProcess }) {
			return &failure{symptom: "Close: returned while a connection still had the WAL"}
		}
		for _, e := range round {
			startedLate := e.call.Via != viaProcess && e.call.Via != viaClose && e.got.began > closing.got.ended && e.got.Err == success
			workedOn := slices.ContainsFunc(e.got.Body, func(step answer) bool { return step.began > closing.got.ended && step.Err == success })
			if startedLate || workedOn && e.call.CancelAt == 0 {
				return &failure{symptom: string(e.call.Via) + ": worked after Close had returned"}
			}
		}
	}
	return nil
}
