package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// keyCheck finds the violations of foreign keys that a transaction has added.
// It reads only the rows that the transaction could have left without a parent.
type keyCheck struct {
	started    bool // the open transaction has been seen before its first write
	before     []foreignKey
	current    []foreignKey
	generation int // of the schema that current is from, plus 1
}

func (k *keyCheck) beforeWrite(c *conn.Conn) error {
	if k.started {
		return nil
	}
	err := k.refresh(c)
	k.started, k.before = err == nil, k.current
	c.ForgetChanges()
	return err
}

func (k *keyCheck) refresh(c *conn.Conn) error {
	generation, err := c.SchemaGeneration()
	if err != nil || k.generation == generation+1 {
		return err
	}
	if k.current, err = foreignKeys(c); err == nil {
		k.generation = generation + 1
	}
	return err
}

func (k *keyCheck) check(ctx context.Context, db *conn.Database, c *conn.Conn) (err error) {
	if err := k.refresh(c); err != nil {
		return err
	}
	old := &oldState{db: db, keys: k}
	defer func() { err = errors.Join(err, old.conn.Close()) }()
	for _, key := range k.current {
		rows, err := k.suspectRows(c, key)
		if err != nil {
			return err
		}
		if rows == "" {
			continue
		}
		if found, err := key.orphans(c, rows, 1); err == nil && len(found) == 0 {
			continue
		} else if err != nil && !isMismatch(err) {
			return err
		}
		if err := old.compare(ctx, c, key); err != nil {
			return err
		}
	}
	return nil
}

// With noRows, all that is checked is that the key matches a unique index of its parent.
const allRows, noRows = "1", "0"

// suspectRows returns the condition for the rows of the key's table that must be looked at, if any must.
func (k *keyCheck) suspectRows(c *conn.Conn, key foreignKey) (string, error) {
	child, parent := c.Changes(key.child), c.Changes(key.parent)
	if child.Reshaped || parent.Reshaped || parent.LostRows || !slices.ContainsFunc(k.before, key.equal) {
		return allRows, nil
	}
	if moved, err := updatesAny(c, key.parent, parent, key.to); moved || err != nil {
		return allRows, err
	}
	switch moved, err := updatesAny(c, key.child, child, key.from); {
	case err != nil:
		return "", err
	case !moved && !child.Inserted && parent.Redefined:
		return noRows, nil
	case !moved && !child.Inserted:
		return "", nil
	case key.plainRowID:
		return fmt.Sprintf("c._rowid_ BETWEEN %d AND %d", child.FirstRowID, child.LastRowID), nil
	default:
		return allRows, nil
	}
}

// updatesAny takes no columns to mean the primary key.
func updatesAny(c *conn.Conn, table string, changes conn.TableChanges, columns []string) (bool, error) {
	if len(changes.Updated) == 0 {
		return false, nil
	}
	all, err := c.TableColumns(table)
	return changes.Updated["rowid"] || slices.ContainsFunc(all, func(column conn.TableColumn) bool {
		name := strings.ToLower(column.Name)
		inKey := len(columns) == 0 && column.Key || slices.ContainsFunc(columns, func(other string) bool { return strings.EqualFold(other, name) })
		return inKey && (changes.Updated[name] || column.Generated)
	}), err
}

// oldState is the database as it was before the transaction, which another connection still sees.
type oldState struct {
	db   *conn.Database
	keys *keyCheck
	conn *conn.Conn // opened when first needed
}

// compare refuses the key's violations unless each was there before. Rows
// are told apart by the values of their key, since a rebuilt table has new rowids.
func (o *oldState) compare(ctx context.Context, c *conn.Conn, key foreignKey) (err error) {
	if o.conn == nil {
		if o.conn, err = o.db.Open(ctx, conn.Reader, new(conn.Activity)); err != nil {
			return err
		}
		o.conn.Watch(ctx)
	}
	known, count, mismatched := map[string]int{}, 0, false
	for _, was := range o.formerSelves(c, key) {
		orphans, err := was.orphans(o.conn, allRows, -1)
		if mismatched = mismatched || isMismatch(err); err != nil && !isMismatch(err) {
			return err
		}
		for _, orphan := range orphans {
			known[orphan.values]++
		}
		count += len(orphans)
	}
	orphans, err := key.orphans(c, allRows, count+1)
	if mismatched && isMismatch(err) {
		return nil
	}
	for _, orphan := range orphans {
		if known[orphan.values]--; known[orphan.values] < 0 {
			return dberr.New(dberr.ForeignKey, "", "%s: %s of table %s has no parent in %s; a table must be rebuilt, or such rows mended, within one transaction",
				dberr.ForeignKeyFailed, cmp.Or(orphan.row, "a row"), key.child, key.parent)
		}
	}
	return err
}

// formerSelves returns the key as it was. One that seems new may be one that is gone, under other names.
func (o *oldState) formerSelves(c *conn.Conn, key foreignKey) []foreignKey {
	if i := slices.IndexFunc(o.keys.before, key.equal); i >= 0 {
		return o.keys.before[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(o.keys.before), func(was foreignKey) bool {
		sameParent := strings.EqualFold(was.parent, key.parent) || c.Changes(was.parent).Renamed
		return !sameParent || slices.ContainsFunc(o.keys.current, was.equal)
	})
}
