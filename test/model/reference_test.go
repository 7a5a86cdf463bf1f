package model

import (
	"bytes"
	"os"
	"testing"
)

// A state is the bytes of the reference's file.
type state []byte

// The reference is C SQLite on a file of its own, which can be put back to any earlier state.
type reference struct {
	t       *testing.T
	file    *os.File
	current state
}

func (r *reference) dsn() string {
	return r.file.Name() + "?_sync=OFF&_journal_mode=MEMORY&_locking_mode=EXCLUSIVE"
}

func (r *reference) restore(s state) {
	if bytes.Equal(s, r.current) {
		return
	}
	_, err := r.file.WriteAt(s, 0)
	must(r.t, err)
	must(r.t, r.file.Truncate(int64(len(s))))
	r.current = s
}

// An outcome is what a call does in one state.
type outcome struct {
	want     answer
	refusals []refusal
	next     state
}

func (r *reference) run(s state, c call, order []int) outcome {
	r.restore(s)
	want, refusals, err := predict(r.dsn(), c, order)
	must(r.t, err)
	r.current, err = os.ReadFile(r.file.Name())
	must(r.t, err)
	return outcome{want, refusals, r.current}
}

func (r *reference) contents(s state) []string {
	r.restore(s)
	lines, err := withPlain(r.dsn(), (*plain).contents)
	must(r.t, err)
	return lines
}
