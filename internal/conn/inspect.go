package conn

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

func (c *Conn) pragma(text string) (string, error) {
	rows, err := c.Inspect("PRAGMA " + text)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

// Inspect runs one of our own statements, uncached and unchecked, and returns its rows as text.
func (c *Conn) Inspect(query string, texts ...string) ([][]string, error) {
	if c.broken {
		return nil, errBroken(query)
	}
	stmt, _, err := c.raw.Prepare(query, nil)
	if err != nil {
		return nil, c.translate(query, err)
	}
	defer c.finalize(stmt)
	return c.textRows(stmt, query, texts)
}

// inspectOften is Inspect for a constant query, which stays compiled.
func (c *Conn) inspectOften(query string, texts ...string) ([][]string, error) {
	stmt, err := c.controlStmt(query)
	if err != nil {
		return nil, err
	}
	rows, err := c.textRows(stmt, query, texts)
	if !c.broken {
		err = cmp.Or(err, c.translate(query, stmt.Reset()))
	}
	return rows, err
}

func (c *Conn) textRows(stmt engine.Stmt, query string, texts []string) (rows [][]string, err error) {
	var args value.Args
	for _, text := range texts {
		args.Values = append(args.Values, value.String(text))
	}
	for {
		batch, err := stmt.Fetch(&args, math.MaxInt, false)
		if len(batch.Cells) > 0 {
			rows = slices.AppendSeq(rows, slices.Chunk(asText(batch.Cells), len(batch.Cells)/batch.Rows))
		}
		if err != nil || batch.Done {
			return rows, c.translate(query, err)
		}
	}
}

func asText(cells []value.Value) []string {
	texts := make([]string, len(cells))
	for i, v := range cells {
		if texts[i] = strings.Clone(v.Data); v.Kind == value.Integer {
			texts[i] = strconv.FormatInt(v.Int, 10)
		}
	}
	return texts
}
