package c

// #include "bridge.h"
import "C"

import (
	"math"
	"unsafe"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

// C writes cells that Go reads as they are. This fails to compile unless they are of one size.
var _ [C.LP_CELL_BYTES]byte = [unsafe.Sizeof(value.Value{})]byte{}

type stmt struct {
	c        *conn
	raw      *C.sqlite3_stmt
	readOnly bool
	integers engine.Integers
	compiles int
	big      C.int // LP_BIG while values are bound that are worth freeing
	running  bool  // between the first Fetch and Reset
	dirty    bool  // C has not reset it
}

func (s *stmt) ReadOnly() bool { return s.readOnly }
func (s *stmt) Compiles() int  { return s.compiles }

func (s *stmt) Params() []string {
	names := make([]string, len(s.integers))
	for i := range names {
		names[i] = C.GoString(C.sqlite3_bind_parameter_name(s.raw, C.int(i+1)))
	}
	return names
}

func (s *stmt) Columns() []value.Column {
	list := make([]value.Column, C.sqlite3_column_count(s.raw))
	for i := range list {
		name := C.GoString(C.lp_column_name(s.c.raw, s.raw, C.int(i), 0))
		list[i] = value.NewColumn(name, C.GoString(C.lp_column_name(s.c.raw, s.raw, C.int(i), 1)))
	}
	return list
}

func (s *stmt) encode(args *value.Args) *C.lp_arg {
	if len(args.Values) == 0 {
		return nil
	}
	e := &s.c.args
	e.reset()
	for i := range args.Values {
		v := &args.Values[i]
		switch {
		case s.integers.Holds(i, v):
			e.header(C.LP_KEPT, 0)
		case v.Kind == value.List:
			e.list(args.Lists[v.Int])
		default:
			e.value(v)
		}
		if engine.Big(v) {
			s.big = C.LP_BIG
		}
	}
	return e.finish()
}

// settle follows each call that may have bound, stepped or reset.
func (s *stmt) settle(rc C.int) error {
	s.dirty = s.c.state.reset == 0
	if rc != C.SQLITE_OK || s.big != 0 && !s.dirty {
		s.integers.Forget()
	}
	if !s.dirty {
		s.big = 0
	}
	if s.c.fatal != nil {
		return s.c.fatal
	}
	if rc == C.SQLITE_OK {
		return nil
	}
	return s.c.translate(rc)
}

// run always leaves the statement reset.
func (s *stmt) run(args *value.Args, flags C.int) error {
	encoded := s.encode(args)
	rc := C.lp_run(s.c.raw, s.raw, encoded, flags|s.big, engine.NoInsertID)
	s.compiles = int(s.c.state.compiles)
	s.c.args.shrink()
	err := s.settle(rc)
	if err != nil {
		_ = s.Reset() // for its bound values
	}
	return err
}

func (s *stmt) Run(args *value.Args) error {
	if s.c.stopped() {
		return errInterrupted
	}
	return s.run(args, 0)
}

func (s *stmt) Change(args *value.Args, readsID bool) (engine.Effect, error) {
	if s.c.stopped() {
		return engine.Effect{}, errInterrupted
	}
	err := s.run(args, boolean(!readsID)*C.LP_COUNT_ID)
	return engine.Effect{Changes: int64(s.c.state.changes), InsertID: int64(s.c.state.insert_id)}, err
}

func (s *stmt) Fetch(args *value.Args, limit int, last bool) (engine.Batch, error) {
	c := s.c
	if c.stopped() {
		return engine.Batch{}, errInterrupted
	}
	var encoded *C.lp_arg
	if !s.running {
		s.running, encoded = true, s.encode(args)
	}
	rc := C.lp_fetch(c.raw, s.raw, encoded, boolean(last)*C.LP_LAST|s.big, C.int(min(limit, math.MaxInt32)))
	c.args.shrink()
	state := c.state
	if s.compiles = int(state.compiles); c.fatal != nil {
		state.rows = 0
	}
	return engine.Batch{Cells: unsafe.Slice(c.cells, state.rows*state.width), Rows: int(state.rows), Done: state.done != 0}, s.settle(rc)
}

func (s *stmt) Reset() error {
	if s.running = false; !s.dirty {
		return nil
	}
	err := s.settle(C.lp_reset(s.c.raw, s.raw, s.big))
	if err != nil {
		_ = s.settle(C.lp_reset(s.c.raw, s.raw, s.big)) // for its bound values
	}
	return err
}

func (s *stmt) Close() error {
	if _, open := s.c.statements[s]; open {
		delete(s.c.statements, s)
		C.lp_finalize(s.c.raw, s.raw)
	}
	return nil
}
