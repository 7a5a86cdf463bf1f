package maintain

import (
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
)

// call makes one Exec or Query atomic, as far as its own BEGIN and COMMIT allow,
// and lets nothing commit before the foreign keys are checked.
type call struct {
	*maintenance
	inherited bool // the open transaction is older than the call
	implicit  bool // the call opened it for want of a BEGIN
	savepoint bool // the call's work is inside a savepoint
}

func (m *maintenance) exec(query string, args *value.Args) (conn.Result, error) {
	s, err := m.conn.Prepare(query)
	if err != nil {
		return conn.Result{}, err
	}
	c := call{maintenance: m, inherited: m.conn.InTransaction()}
	result, err := s.ExecEach(args, c.before)
	return result, c.end(err)
}

func (m *maintenance) query(query string, args *value.Args, stream *rows.Stream) error {
	s, err := m.conn.Prepare(query)
	if err != nil {
		return err
	}
	c := call{maintenance: m, inherited: m.conn.InTransaction()}
	if !s.Script() { // which Query refuses
		err = c.before(s)
	}
	if err != nil {
		return c.end(rows.Finish(s, err))
	}
	if s, err = s.Query(args); err == nil {
		err = stream.ReadAll(s)
	}
	return c.end(err)
}

func (c *call) before(s *conn.Stmt) error {
	c.leaveGate()
	if err := c.place(s); err != nil || !c.unchecked {
		return err
	}
	return c.keys.beforeWrite(c.conn)
}

// place opens or ends whatever s needs around it.
func (c *call) place(s *conn.Stmt) (err error) {
	open := c.conn.InTransaction()
	switch control := s.Control(); {
	case control == "BEGIN" && open && !c.implicit:
		return nil // SQLite will refuse it
	case control == "BEGIN":
		if c.implicit {
			err = c.commit()
		}
		if err == nil {
			err = c.enterGate()
		}
	case control == "COMMIT" && open:
		c.inherited = false
		err = c.check()
	case control != "":
	case c.implicit && s.Detaches(): // SQLite detaches no file that has uncommitted changes
		err = c.commit()
	case !open && s.Savepoint() && !s.Script():
		return s.CheckStandsAlone() // its RELEASE would be a commit
	case !open && (s.Writes() || s.Savepoint()) && !s.OutsideTransaction():
		err = c.begin()
		c.implicit, c.unchecked = err == nil, true
		return err
	case !open && s.Writes():
		c.leave, err = c.Gate.Pause(c.statement) // the statement may itself be a checkpoint
		return err
	case c.inherited && !c.savepoint && s.Writes() && s.FitsInSavepoint():
		err = c.conn.OpenSavepoint(0)
		c.savepoint, c.unchecked = err == nil, true
		return err
	default:
		c.unchecked = c.unchecked || open && s.Writes()
		return nil
	}
	c.inherited, c.implicit, c.savepoint, c.unchecked = false, false, false, false
	return err
}

func (c *call) end(err error) error {
	switch {
	case !c.conn.InTransaction():
	case err == nil && c.implicit:
		return c.commit()
	case err == nil && c.savepoint:
		return c.conn.ReleaseSavepoint(0)
	case err != nil && (!c.inherited || c.savepoint && c.conn.UndoSavepoint(0) != nil):
		c.conn.Rollback()
	}
	return err
}

func (m *maintenance) begin() error {
	if m.conn.InTransaction() {
		return dberr.New(dberr.Misuse, "", "a literal BEGIN has opened a transaction already")
	}
	m.unchecked = false
	if err := m.enterGate(); err != nil {
		return err
	}
	return m.conn.BeginWrite()
}

func (m *maintenance) check() error {
	if !m.unchecked {
		return nil
	}
	return m.keys.check(m.statement, m.db, m.conn)
}

// commit ends the transaction, also after an error.
func (m *maintenance) commit() error {
	defer m.conn.Watch(m)
	if err := m.check(); err != nil {
		m.conn.Rollback()
		return err
	}
	if err := m.conn.Commit(); err != nil {
		return dberr.CommitFailed(err)
	}
	return nil
}
