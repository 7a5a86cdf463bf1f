package session

import (
	"context"
	"errors"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// turn is a session's hold on the writer. It lasts from the first statement that writes to the end of the transaction.
type turn struct {
	held       bool
	leave      func() // the gate, if it has been passed
	wrote      bool   // in an earlier call
	rolledBack bool
}

func (s *Session) takeTurn(ctx context.Context, timeout time.Duration) error {
	w := s.pool.host.Writer
	if w == nil || s.turn.held {
		return nil
	}
	err := w.Take(ctx, caller.Method("a transaction of package stdlib"), timeout)
	s.turn = turn{held: err == nil}
	return err
}

// before gets a statement its turn and takes it through the gate, so that checkpoints keep up with a script.
func (s *Session) before(ctx context.Context, stmt *conn.Stmt) (err error) {
	c, w, writes := s.own, s.pool.host.Writer, stmt.WritesMain()
	if !c.InTransaction() {
		if s.leaveGate(); !writes {
			s.endTurn()
		}
	}
	s.turn.rolledBack = stmt.Control() == "ROLLBACK"
	if w == nil || s.turn.leave != nil || !writes && !stmt.Checkpoints() {
		return nil
	}
	if writes && !s.turn.held {
		if err := s.takeTurn(ctx, c.BusyTimeout()); err != nil {
			return err
		}
	}
	if stmt.OutsideTransaction() { // it may itself be a checkpoint
		if s.turn.leave, err = s.pause(ctx); stmt.Checkpoints() && errors.Is(err, dberr.ErrBusy) {
			return nil // its row says how far it got
		}
		return err
	}
	if err = w.Gate().Enter(ctx); err == nil {
		s.turn.leave = func() { w.Gate().Leave(c.WALBytes()) }
	}
	return err
}

// pause has a limit, since the checkpointer may be waiting for a transaction of the same goroutine.
func (s *Session) pause(ctx context.Context) (resume func(), err error) {
	limited, cancel := context.WithTimeout(ctx, max(s.own.BusyTimeout(), time.Second))
	defer cancel()
	s.pool.host.Readers.DropSnapshots()
	if resume, err = s.pool.host.Writer.Gate().Pause(limited); err != nil && ctx.Err() == nil {
		err = dberr.New(dberr.Busy, "", "a checkpoint is running")
	}
	return resume, err
}

func (s *Session) leaveGate() {
	if leave := s.turn.leave; leave != nil {
		s.turn.leave = nil
		s.own.PublishCommits()
		leave()
	}
}

func (s *Session) endTurn() {
	if s.leaveGate(); s.turn.held {
		s.pool.host.Writer.Give(!s.turn.rolledBack)
	}
	s.turn = turn{}
}
