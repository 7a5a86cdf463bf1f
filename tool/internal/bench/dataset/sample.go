package dataset

import (
	"fmt"
	"math/rand/v2"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// sampleSize is enough keys to reach nearly every page of 5,000,000 rows, and
// few enough to add only about 4 MiB to a worker's memory.
const sampleSize = 1 << 17

// maxSampleBytes keeps a column of large values from filling every worker's memory.
const maxSampleBytes = 64 << 20

// sample takes a uniform sample of a column's values, leaving out NULL. With an anchor it leaves
// out the rows where that is NULL, so that all samples of one anchor hold the same rows.
func (d *Dataset) sample(conn *sqlite3.Conn, spec generate.Spec) (*generate.Sample, error) {
	if sample, ok := d.samples[spec.SampleKey()]; ok {
		return sample, nil
	}
	table, column := spec.Column()
	source, anchor := schema.Quote(table), column
	if spec.Anchor != "" {
		_, anchor = generate.Spec{From: spec.Anchor}.Column()
		source += " NOT INDEXED" // one order for every column
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s IS NOT NULL", qualified(table, column), source, qualified(table, anchor))

	var reservoir []sqlvalue.Value
	random := rand.New(rand.NewPCG(d.seed, 0))
	seen, size := 0, 0
	err := userdb.EachRow(conn, query, func(row *sqlite3.Stmt) error {
		seen++
		if len(reservoir) < sampleSize && size < maxSampleBytes {
			v := firstColumn(row)
			size += len(v.Text) + len(v.Blob)
			reservoir = append(reservoir, v)
		} else if i := random.IntN(seen); i < len(reservoir) {
			reservoir[i] = firstColumn(row)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if seen == 0 {
		return nil, fmt.Errorf("%s has no values to sample; fill it in setup, or use another generator", spec.From)
	}
	d.samples[spec.SampleKey()] = generate.NewSample(reservoir)
	return d.samples[spec.SampleKey()], nil
}

func firstColumn(row *sqlite3.Stmt) sqlvalue.Value {
	switch row.ColumnType(0) {
	case sqlite3.INTEGER:
		return sqlvalue.Value{Type: sqlvalue.Integer, Integer: row.ColumnInt64(0)}
	case sqlite3.FLOAT:
		return sqlvalue.Value{Type: sqlvalue.Real, Real: row.ColumnFloat(0)}
	case sqlite3.TEXT:
		return sqlvalue.Value{Type: sqlvalue.Text, Text: row.ColumnText(0)}
	case sqlite3.BLOB:
		return sqlvalue.Value{Type: sqlvalue.Blob, Blob: row.ColumnBlob(0, nil)}
	default:
		return sqlvalue.Value{}
	}
}
