package model

import (
	"database/sql"
	"fmt"

	"github.com/mattn/go-sqlite3"
)

// A prediction runs one call on a plain connection, and adds what the library documents:
// which calls are atomic, and what is refused.
type prediction struct {
	*plain
	top      call
	order    []int // of the goroutines, if the call has any
	refusals []refusal
}

// predict runs c alone, in a transaction of its own, on a fresh connection to dsn.
func predict(dsn string, c call, order []int) (answer, []refusal, error) {
	p := prediction{top: c, order: order}
	keys := c.Via != viaMaintain && !c.NoKeys
	a, err := withPlain(fmt.Sprintf("%s&_foreign_keys=%t", dsn, keys), func(conn *plain) (answer, error) {
		p.plain = conn
		return p.transaction()
	})
	if c.StandIn {
		a = c.withoutCounters(a)
	}
	return a, p.refusals, err
}

// transaction leaves it to the closing of the connection to roll back.
func (p *prediction) transaction() (answer, error) {
	c, begin := p.top, "BEGIN IMMEDIATE"
	switch {
	case c.Via == viaClose:
		return answer{}, nil
	case c.Via == viaBackup:
		rows, err := p.contents()
		return answer{Rows: rows}, err
	case c.StandIn && c.stateless():
		return p.work(c), nil
	case c.isSnapshot():
		begin = "PRAGMA query_only = ON; BEGIN"
	}
	if err := p.exec(begin); err != nil {
		return answer{}, err
	}
	before, err := p.orphans()
	if err != nil {
		return answer{}, err
	}
	a := p.work(c)
	if a.Err != success {
		return a, nil
	}
	after, err := p.orphans()
	if len(without(after, before)) > 0 {
		p.refusals = append(p.refusals, newOrphan)
		return a.or(codeClass(sqlite3.ErrConstraintForeignKey)), err
	}
	return a.or(p.exec("COMMIT")), err
}

// orphans lists the violations of foreign keys, where SQLite does not enforce them but the library does.
// It knows them by the value of their key, as a rebuilt table has new rowids.
func (p *prediction) orphans() ([]string, error) {
	if p.top.Via != viaMaintain {
		return nil, nil
	}
	var all []string
	keys, err := p.values(`SELECT DISTINCT "table", parent FROM pragma_foreign_key_check(NULL, 'main')`)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		query := fmt.Sprintf("SELECT '%s', '%s', ref, row_number() OVER (PARTITION BY ref) FROM main.%[1]s WHERE ref NOT NULL", key[0], key[1])
		if p.compile(fmt.Sprint("SELECT id FROM main.", key[1])) == nil {
			query += fmt.Sprintf(" AND ref NOT IN (SELECT id FROM main.%s)", key[1])
		}
		rows, err := p.rows(query)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// dropped reports whether SQLite has rolled the transaction back, as after OR ROLLBACK.
func (p *prediction) dropped() bool { return p.conn.AutoCommit() }

func (p *prediction) work(c call) answer {
	if len(c.Script) > 0 {
		a := p.script(c)
		if len(a.Rows) > 0 {
			a.Body, _ = c.runBody(p.step)
		}
		return a
	}
	body, err := c.runBody(p.step)
	if err == success && p.dropped() {
		err = aborted
	}
	return answer{Err: err, Body: body}
}

// step runs a call inside the transaction.
func (p *prediction) step(c call) answer {
	switch {
	case c.Via == viaOuterDB:
		return answer{Err: nested}
	case c.Via == viaGoroutines:
		body := make([]answer, len(c.Body))
		for _, i := range p.order {
			body[i] = p.step(c.Body[i])
		}
		return answer{Body: body}
	case p.dropped():
		return answer{Err: aborted}
	case len(c.Script) == 1 && (c.Via == viaExec || c.Via == viaSQLExec || c.Via == viaSQLQuery || c.onlyReads()):
		return p.work(c) // so OR FAIL keeps the rows before its failure
	}
	if err := p.exec("SAVEPOINT step"); err != nil {
		return answer{}.or(err)
	}
	switch a := p.work(c); {
	case p.dropped():
		return a
	case a.Err != success:
		return a.or(p.exec("ROLLBACK TO step; RELEASE step"))
	default:
		return a.or(p.exec("RELEASE step"))
	}
}

func (p *prediction) script(c call) (a answer) {
	for _, s := range c.Script {
		why, err := p.refusalOf(c, s)
		if why != "" {
			// A statement that does not compile has its own error.
			if err := p.compile(s.SQL); err != nil {
				return a.or(err)
			}
			p.refusals = append(p.refusals, why)
			return answer{Err: refused, Detail: string(why)}
		}
		if err == nil {
			err = p.run(s, &a)
		}
		if err != nil {
			return a.or(err)
		}
	}
	switch {
	case c.Via == viaGet && len(a.Rows) == 0:
		return a.or(sql.ErrNoRows)
	case c.Via == viaGet, c.Breaks && len(a.Rows) > 0:
		return answer{Rows: a.Rows[:1]}
	case c.isQuery():
		return answer{Rows: a.Rows}
	case c.Bulk != nil:
		return answer{Affected: a.Affected}
	case c.Via == viaProcess:
		return a
	default:
		return answer{Affected: a.Affected, LastID: a.LastID}
	}
}

func (p *prediction) refusalOf(c call, s statement) (refusal, error) {
	onItsOwn := len(p.top.Script) == 1
	switch {
	case c.isQuery() && len(c.Script) > 1:
		return scriptAsQuery, nil
	case p.top.Via == viaMaintain || p.top.Via == viaProcess || p.top.StandIn:
		return "", nil
	case s.Refusal == connectionState,
		s.Refusal == needsWrite && onItsOwn,
		s.Refusal == counterOnReader && (onItsOwn && c.isQuery() || p.top.isSnapshot()):
		return s.Refusal, nil
	case s.Effect == drops:
		return p.refusalToDrop(s.Table)
	default:
		return "", nil
	}
}

// cascadesFrom lists the tables that a delete from ?1 can change, unless a temporary table hides it.
const cascadesFrom = `
	SELECT t.name FROM main.sqlite_schema t, pragma_foreign_key_list(t.name, 'main') k
	WHERE t.type = 'table' AND k."table" = ?1 AND k.on_delete IN ('CASCADE', 'SET NULL')
		AND ?1 IN (SELECT name FROM main.sqlite_schema) AND ?1 NOT IN (SELECT name FROM temp.sqlite_schema)`

func (p *prediction) refusalToDrop(table string) (refusal, error) {
	children, err := p.values(cascadesFrom, table)
	if err != nil {
		return "", err
	}
	for _, child := range children {
		rows, err := p.rows(fmt.Sprintf("SELECT 1 FROM main.%s WHERE ref NOT NULL", child[0]))
		if err != nil {
			return "", err
		}
		if len(rows) > 0 {
			return cascadingDrop, nil
		}
	}
	return "", nil
}
