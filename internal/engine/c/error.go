package c

// #include "bridge.h"
import "C"

import (
	"slices"
	"strings"
	"syscall"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
)

var errInterrupted = &engine.Error{Code: dberr.Interrupt, Message: "interrupted"}

// codeError is for a call that leaves no message.
func codeError(rc C.int) error {
	if rc == C.SQLITE_OK {
		return nil
	}
	return engine.NewError(int(rc), C.GoString(C.sqlite3_errstr(rc)), nil)
}

func errno(number C.int) error {
	if number == 0 {
		return nil
	}
	return syscall.Errno(number)
}

// translate must follow its call at once.
func (c *conn) translate(rc C.int) error {
	db := C.lp_db_of(c.raw)
	if rc == C.SQLITE_OK || db == nil || C.sqlite3_extended_errcode(db)&0xff != rc&0xff {
		return codeError(rc)
	}
	message := C.GoString(C.sqlite3_errstr(rc))
	if detail := C.GoString(C.sqlite3_errmsg(db)); detail != message {
		message += ": " + detail + missingTag(detail)
	}
	var cause error
	switch rc & 0xff {
	case C.SQLITE_FULL:
		cause = errno(c.state.wal_errno)
	case C.SQLITE_IOERR, C.SQLITE_CANTOPEN:
		cause = errno(C.sqlite3_system_errno(db))
	}
	if c.tempError != nil {
		cause, c.tempError = c.tempError, nil
	}
	return engine.NewError(int(rc), message, cause).AfterWALWrite(errno(c.state.wal_errno), c.state.wal_landed != 0)
}

// https://sqlite.org/lang_mathfunc.html
var mathFunctions = strings.Fields(`acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp
	floor ln log log10 log2 mod pi pow power radians sin sinh sqrt tan tanh trunc`)

// The modules, functions and collations of the cgo-free engine alone start with these.
var pureOnly = strings.Fields("vec1 geopoly regexp decimal ieee754 base64 soundex uint")

// missingTag says how to get a feature that mattn/go-sqlite3 has left out.
func missingTag(message string) string {
	_, missing, _ := strings.Cut(strings.ToLower(message), "no such ")
	switch kind, name, _ := strings.Cut(missing, ": "); {
	case kind == "module" && strings.HasPrefix(name, "fts5"):
		return "; the C engine has it when built with -tags sqlite_fts5"
	case kind == "function" && slices.Contains(mathFunctions, name):
		return "; the C engine has it when built with -tags sqlite_math_functions"
	case kind != "table" && kind != "column" && slices.ContainsFunc(pureOnly, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
		return "; only the cgo-free engine has it built in"
	default:
		return ""
	}
}
