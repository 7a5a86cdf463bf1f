package runner

import (
	"strings"
	"testing"
)

func TestOwnerIsTheInnermostLibrary(t *testing.T) {
	for stack, want := range map[string]string{
		"runtime.mallocgc fmt.Sprint github.com/stephenafamo/bob/expr.Raw main.activate":    "stephenafamo/bob",
		"github.com/lib/pq.(*conn).exec database/sql.(*DB).exec":                            "lib/pq",
		"reflect.ValueOf database/sql.convertAssign github.com/stephenafamo/scan.One":       "database/sql",
		"syscall.write net.(*conn).Write github.com/lib/pq.(*conn).send":                    "system calls",
		"runtime.cgocall github.com/mattn/go-sqlite3._Cfunc_sqlite3_step":                   "C code",
		"modernc.org/sqlite/lib.Xsqlite3_step":                                              "modernc.org/sqlite",
		"github.com/litepace/litepace/internal/conn.(*Conn).Exec":                           "litepace/litepace",
		"time.Since github.com/litepace/litepace/tool/internal/bench/loadgen.(*client).run": "benchmark",
		"runtime.scanobject runtime.gcBgMarkWorker":                                         "garbage collector",
		"runtime.futex runtime.schedule":                                                    "Go scheduler",
	} {
		if got := owner(strings.Fields(stack)); got != want {
			t.Errorf("%s: got %q, want %q", stack, got, want)
		}
	}
}
