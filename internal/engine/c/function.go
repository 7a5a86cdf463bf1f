package c

// #include <stdlib.h>
// #include "bridge.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"runtime/cgo"
	"unsafe"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

func (c *conn) Define(f engine.Function) error {
	name := C.CString(f.Name)
	defer C.free(unsafe.Pointer(name))
	flags := boolean(f.Deterministic)*C.SQLITE_DETERMINISTIC | boolean(f.Innocuous)*C.SQLITE_INNOCUOUS | boolean(!f.Innocuous)*C.SQLITE_DIRECTONLY
	c.functions = append(c.functions, f)
	return c.translate(C.lp_define(c.raw, name, C.int(min(f.Arity, math.MaxInt32)), flags, C.int(len(c.functions)-1), boolean(f.Start != nil)))
}

// An aggregate has a group, where SQLite keeps the handle of its state.
//
//export lpCall
func lpCall(host C.uintptr_t, index C.int, context *C.sqlite3_context, group *C.uintptr_t, phase C.int, cells unsafe.Pointer, count C.int) {
	c := connOf(host)
	f, args := &c.functions[index], unsafe.Slice((*value.Value)(cells), count)
	var result value.Value
	var err error
	if group == nil {
		result, err = f.Invoke(args)
	} else {
		if *group == 0 {
			*group = C.uintptr_t(cgo.NewHandle(&engine.Group{Function: f}))
		}
		state, _ := cgo.Handle(*group).Value().(*engine.Group)
		if phase == C.LP_FINAL {
			cgo.Handle(*group).Delete()
			*group, phase = 0, C.LP_RESULT
		}
		result, err = state.Invoke(engine.Phase(phase), args)
	}
	if err != nil {
		result = value.String(err.Error())
	} else if phase != C.LP_RESULT {
		return
	}
	var e encoder // the connection's holds the text that is bound
	e.value(&result)
	C.lp_result(c.raw, context, e.finish(), boolean(err != nil))
}

func (c *conn) DefineCollation(name string, compare func(a, b string) int) error {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	c.collations = append(c.collations, compare)
	return c.translate(C.lp_define_collation(c.raw, text, C.int(len(c.collations)-1)))
}

//export lpCompare
func lpCompare(host C.uintptr_t, index C.int, a *C.char, aBytes C.int, b *C.char, bBytes C.int) C.int {
	c := connOf(host)
	defer func() {
		if cause := recover(); cause != nil {
			c.state.broken = 1
			c.fatal = &engine.Error{Code: dberr.IO, Message: fmt.Sprintf("the connection failed and will be replaced: %v", cause), Fatal: true}
		}
	}()
	text := func(p *C.char, bytes C.int) string { return unsafe.String((*byte)(unsafe.Pointer(p)), bytes) }
	return C.int(cmp.Compare(c.collations[index](text(a, aBytes), text(b, bBytes)), 0))
}
