//go:build cgo

package main

/*
#cgo CFLAGS: -O2 -Wall
#include "program.h"
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

// program is the C program's threads and connections. It is a [loadgen.Player].
type program struct {
	config     target.Config
	uri        string
	maxThreads int

	conns  []*conn
	writer *conn
	// threads holds each thread's form of the operations.
	threads [][]C.operation
	script
}

func (p *program) Bind(int, target.Statement) (target.Call, error) {
	return nil, target.Cannot("the C program takes no calls from Go")
}

func (p *program) Prepare(group loadgen.Group) error {
	threads := min(group.Clients, p.maxThreads)
	// SQLite has one writer, so with nothing else to do a second thread could only wait for its lock.
	if !slices.ContainsFunc(group.Operations, func(op loadgen.Operation) bool { return !op.Statement.Writes || op.Statement.Work > 0 }) {
		threads = 1
	}
	for range threads {
		var reader *conn
		var operations []C.operation
		for _, op := range group.Operations {
			on := &reader
			if op.Statement.Writes {
				on = &p.writer
			}
			if err := p.ensureOpen(on); err != nil {
				return err
			}
			compiled, err := p.compile(*on, op)
			if err != nil {
				return fmt.Errorf("operation %q: %w", op.Name, err)
			}
			operations = append(operations, compiled)
		}
		p.threads = append(p.threads, operations)
	}
	return nil
}

func (p *program) ensureOpen(c **conn) (err error) {
	if *c != nil {
		return nil
	}
	if *c, err = connect(p.uri, p.config.Settings()); err == nil {
		p.conns = append(p.conns, *c)
	}
	return err
}

func (p *program) compile(c *conn, op loadgen.Operation) (compiled C.operation, err error) {
	s := op.Statement
	compiled = C.operation{
		db: c.db, writes: C.bool(s.Writes), first_row_only: s.Kind == target.Lookup,
		params: C.int(s.Params), repeats: C.int(op.Repeats), columns: C.int(s.Columns),
		digested: C.int(s.Digest), work: C.int64_t(s.Work),
	}
	texts := map[**C.sqlite3_stmt]string{&compiled.stmt: s.SQL}
	switch s.Kind {
	case target.Lookup, target.Query, target.Exec:
	case target.Batch, target.Bulk, target.Repeat:
		texts[&compiled.begin], texts[&compiled.commit], texts[&compiled.rollback] = p.config.Begin(), "COMMIT", "ROLLBACK"
	default:
		return compiled, target.Cannot("it has no call for a %s statement", s.Kind)
	}
	for stmt, sql := range texts {
		if *stmt, err = c.keep(sql); err != nil {
			return compiled, target.CannotCompile(err)
		}
	}
	return compiled, nil
}

func (p *program) Describe(context.Context) (description target.Description, err error) {
	for _, c := range p.conns {
		if err := errors.Join(description.ReadBack(p.config, c.ask), description.ProbeOpening(p.config, c.ask)); err != nil {
			return description, err
		}
	}
	description.Note("mutex", "none")
	description.Note("threads", strconv.Itoa(len(p.threads)))
	return description, nil
}

func (p *program) Close() (err error) {
	for _, c := range p.conns {
		err = errors.Join(err, c.close())
	}
	return err
}
