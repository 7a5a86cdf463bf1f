package gormdb

import (
	"regexp"

	"gorm.io/gorm"

	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

var lookupByID = regexp.MustCompile(`(?i)^\s*SELECT\s+[\w\s,*]+\s+FROM\s+(\w+)\s+WHERE\s+id\s*=\s*\?\s*;?\s*$`)

// modelCall returns the call of GORM's model API that does what the statement does, or nil.
// With it GORM writes the SQL itself, as it does in an application.
func (c *caller) modelCall() func(*gorm.DB, []sqlvalue.Value) (target.Answer, error) {
	structs, ok := c.Result.(rowtypes.StructCollector)
	if !ok {
		return nil
	}
	if match := lookupByID.FindStringSubmatch(c.SQL); match != nil && c.Kind == target.Lookup {
		return func(handle *gorm.DB, args []sqlvalue.Value) (target.Answer, error) {
			done := handle.Table(match[1]).Where("id = ?", c.box(args)...).Find(structs.Row())
			return target.Answer{Rows: done.RowsAffected, Sum: structs.Digest(c.Digest)}, done.Error
		}
	}
	if c.Kind != target.Bulk || c.Updates {
		return nil
	}
	return func(handle *gorm.DB, args []sqlvalue.Value) (target.Answer, error) {
		const rowsInAStatement = 500
		list := structs.Fill(args, c.Params)
		if len(args) <= rowsInAStatement*c.Params {
			done := handle.Table(c.Table).Create(list)
			return target.Answer{Rows: done.RowsAffected}, done.Error
		}
		var answer target.Answer
		err := handle.Transaction(func(tx *gorm.DB) error {
			done := tx.Table(c.Table).CreateInBatches(list, rowsInAStatement)
			answer.Rows = done.RowsAffected
			return done.Error
		})
		return answer, err
	}
}
