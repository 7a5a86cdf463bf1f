//go:build cgo

package main

/*
#include <stdlib.h>
#include "program.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

// resultCode is a failure, as SQLite numbers them.
type resultCode C.int

func (c resultCode) Error() string { return C.GoString(C.sqlite3_errstr(C.int(c))) }

func errorOf(code C.int) error {
	if code == C.SQLITE_OK {
		return nil
	}
	return resultCode(code)
}

func configureSQLite() error { return errorOf(C.configure_sqlite()) }

// conn is a connection as Go uses it, before and after the rounds.
type conn struct {
	db   *C.sqlite3
	kept []*C.sqlite3_stmt
}

func connect(uri string, settings []target.Pragma) (*conn, error) {
	c := &conn{}
	name := C.CString(uri)
	defer C.free(unsafe.Pointer(name))
	code := C.sqlite3_open_v2(name, &c.db, C.SQLITE_OPEN_READWRITE|C.SQLITE_OPEN_URI|C.SQLITE_OPEN_NOMUTEX, nil)
	if err := c.explain(code); err != nil {
		return nil, errors.Join(err, c.close())
	}
	for _, pragma := range settings {
		if _, err := c.ask(pragma.SQL()); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", pragma.SQL(), err), c.close())
		}
	}
	return c, nil
}

func (c *conn) explain(code C.int) error {
	if code == C.SQLITE_OK {
		return nil
	}
	return errors.New(C.GoString(C.sqlite3_errmsg(c.db)))
}

func (c *conn) prepare(sql string) (stmt *C.sqlite3_stmt, err error) {
	text := C.CString(sql)
	defer C.free(unsafe.Pointer(text))
	err = c.explain(C.sqlite3_prepare_v2(c.db, text, -1, &stmt, nil))
	return stmt, err
}

// keep prepares a statement that lasts as long as the connection.
func (c *conn) keep(sql string) (*C.sqlite3_stmt, error) {
	stmt, err := c.prepare(sql)
	c.kept = append(c.kept, stmt)
	return stmt, err
}

// ask implements [target.Ask].
func (c *conn) ask(sql string) (answer string, err error) {
	stmt, err := c.prepare(sql)
	if err != nil {
		return "", err
	}
	if C.sqlite3_step(stmt) == C.SQLITE_ROW {
		answer = C.GoString((*C.char)(unsafe.Pointer(C.sqlite3_column_text(stmt, 0))))
	}
	return answer, c.explain(C.sqlite3_finalize(stmt))
}

func (c *conn) close() error {
	for _, stmt := range c.kept {
		C.sqlite3_finalize(stmt) // it could only repeat the error of a call
	}
	return errorOf(C.sqlite3_close(c.db))
}
