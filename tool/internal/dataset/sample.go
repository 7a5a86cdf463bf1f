package dataset

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/generate"
	"github.com/litepace/litepace/tool/internal/value"
)

// sampleSize is enough keys to reach nearly every page of 5,000,000 rows, and
// few enough to add only about 4 MiB to a worker's memory.
const sampleSize = 1 << 17

// maxSampleBytes keeps a column of large values from filling every worker's memory.
const maxSampleBytes = 256 << 20

// sample takes a uniform sample of a column's values, leaving out NULL.
func (d *Dataset) sample(conn *sqlite3.Conn, spec generate.Spec) (*generate.Sample, error) {
	if sample, ok := d.samples[spec.From]; ok {
		return sample, nil
	}
	table, column := spec.Column()
	query := fmt.Sprintf("SELECT %[1]s.%[2]s FROM %[1]s WHERE %[1]s.%[2]s IS NOT NULL",
		sqlite3.QuoteIdentifier(table), sqlite3.QuoteIdentifier(column))

	var reservoir []value.Value
	random := rand.New(rand.NewPCG(d.seed, 0))
	seen, size := 0, 0
	err := eachRow(conn, query, func(row *sqlite3.Stmt) error {
		seen++
		if len(reservoir) < sampleSize {
			v := firstColumn(row)
			if size += len(v.Text) + len(v.Blob); size > maxSampleBytes {
				return fmt.Errorf("a sample of the column would take more than %d MiB", maxSampleBytes>>20)
			}
			reservoir = append(reservoir, v)
		} else if i := random.IntN(seen); i < sampleSize {
			reservoir[i] = firstColumn(row)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if seen == 0 {
		return nil, errors.New("the column has no values to sample")
	}
	d.samples[spec.From] = generate.NewSample(reservoir)
	return d.samples[spec.From], nil
}

func firstColumn(row *sqlite3.Stmt) value.Value {
	switch row.ColumnType(0) {
	case sqlite3.INTEGER:
		return value.Value{Type: value.Integer, Integer: row.ColumnInt64(0)}
	case sqlite3.FLOAT:
		return value.Value{Type: value.Real, Real: row.ColumnFloat(0)}
	case sqlite3.TEXT:
		return value.Value{Type: value.Text, Text: row.ColumnText(0)}
	default:
		return value.Value{Type: value.Blob, Blob: row.ColumnBlob(0, nil)}
	}
}
