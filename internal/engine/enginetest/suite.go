package enginetest

import (
	"errors"
	"strings"
	"testing"

	"github.com/litepace/litepace/internal/engine"
)

// Test runs the whole suite on e.
func Test(t *testing.T, e engine.Engine) {
	for name, test := range map[string]func(*testing.T, engine.Engine){
		"a new connection has the promised settings":  testSettings,
		"Prepare returns the tail and asks":           testPrepare,
		"values come back as they were bound":         testValues,
		"rows come whole, however many or large":      testBatches,
		"Fetch steps no further than its limit":       testLimit,
		"rows come before the error behind them":      testLateError,
		"Change reports what it did":                  testChange,
		"a statement is compiled again only for need": testCompiles,
		"a list is a table":                           testList,
		"functions fail alone":                        testFunctions,
		"a collation that panics commits nothing":     testCollationPanic,
		"a statement stops when it is asked to":       testStop,
		"a wait for a lock ends":                      testBusy,
		"memory has a limit":                          testMemoryLimit,
		"temporary data spills":                       testSpill,
		"the WAL can be watched and checkpointed":     testWAL,
		"a commit reaches the WAL in one write":       testJoinedWrites,
		"shared pages are never stale":                testSharedPages,
		"readers in memory do not block the writer":   testMemory,
		"a copy is whole":                             testCopy,
		"Close and Abandon free the file":             testClose,
		"a file that is held keeps its WAL":           testHold,
	} {
		t.Run(name, func(t *testing.T) { test(t, e) })
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.200v, want %.200v", any(got), any(want))
	}
}

func fatal(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.Fatal
}

// fails wants an error of a primary code, whose message has text in it.
func fails(t testing.TB, err error, code int, text string) {
	t.Helper()
	if failure, ok := errors.AsType[*engine.Error](err); !ok || failure.Code&0xff != code || !strings.Contains(failure.Message, text) {
		t.Fatalf("got %#v, want code %d and %q", err, code, text)
	}
}

func errorOf[T any](_ T, err error) error { return err }
