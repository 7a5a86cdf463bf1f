// Package draft writes a first workload for a database, from its schema and indexes.
// It tries each operation on a copy, and comments out those that fail.
package draft

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/ncruces/go-sqlite3"
	"github.com/pelletier/go-toml/v2"

	"github.com/litepace/litepace/tool/internal/bench/dataset"
	"github.com/litepace/litepace/tool/internal/bench/guess"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Draft is a workload file.
type Draft struct {
	Text string
	// Operations counts those that are not commented out.
	Operations int
}

type header struct {
	Name     string `toml:"name"`
	Database string `toml:"database"`
	Clients  int    `toml:"clients"`
	Duration string `toml:"duration"`
}

const (
	preamble = "# A draft from the schema. Keep the operations that your application has, and set their weights.\n"
	// trialCalls is enough to meet a constraint that one call in twenty breaks.
	trialCalls = 100
)

// Workload drafts a workload that is to be saved in dir, which holds the copy meanwhile.
func Workload(ctx context.Context, name, database, dir string) (_ Draft, err error) {
	scratch, err := os.MkdirTemp(dir, "litepace-scratch-")
	if err != nil {
		return Draft{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	duplicate := filepath.Join(scratch, "copy.db")
	data, err := dataset.Build(ctx, duplicate, plan.Data{Source: workload.Source{Database: database}}, 1)
	if err != nil {
		return Draft{}, err
	}
	var operations []operation
	if err := userdb.With(ctx, userdb.URI(duplicate, "mode=ro"), func(conn *sqlite3.Conn) (err error) {
		operations, err = propose(conn)
		return err
	}); err != nil {
		return Draft{}, fmt.Errorf("%s: %w", database, err)
	}
	if len(operations) == 0 {
		return Draft{}, fmt.Errorf("%s has no tables", database)
	}
	top, err := toml.Marshal(header{name, relative(database, dir), 50, "1s"})
	if err != nil {
		return Draft{}, err
	}
	return assemble(ctx, preamble+string(top), operations, data)
}

// relative prefers a path that still holds when the directory is moved as a whole.
func relative(database, dir string) string {
	if filepath.IsAbs(database) {
		return filepath.ToSlash(database)
	}
	database, _ = filepath.Abs(database) // it has been opened
	dir, _ = filepath.Abs(dir)
	if path, err := filepath.Rel(dir, database); err == nil {
		database = path
	}
	return filepath.ToSlash(database)
}

// propose puts the tables that have rows first, in case there are too many.
func propose(conn *sqlite3.Conn) (operations []operation, err error) {
	guesser, err := guess.New(conn)
	if err != nil {
		return nil, err
	}
	var onEmptyTables []operation
	for _, t := range guesser.Schema.Tables {
		if guesser.HasRows(t) {
			operations = append(operations, operationsOn(t, true)...)
		} else {
			onEmptyTables = append(onEmptyTables, operationsOn(t, false)...)
		}
	}
	operations = append(operations, onEmptyTables...)
	for i := range operations {
		op := &operations[i]
		if op.Args, err = guesser.Arguments(op.SQL, nil); err != nil {
			return nil, fmt.Errorf("%s: %w", op.Name, err)
		}
	}
	return operations, nil
}

func assemble(ctx context.Context, top string, operations []operation, data *dataset.Dataset) (Draft, error) {
	var text strings.Builder
	var kept []string
	var failure error
	text.WriteString(top)
	for i, op := range operations {
		if len(kept) == workload.MaxOperations {
			fmt.Fprintf(&text, "\n# %d more operations are left out, since a file may have %d.\n", len(operations)-i, len(kept))
			break
		}
		if slices.ContainsFunc(kept, func(name string) bool { return strings.EqualFold(name, op.Name) }) {
			op.Name = fmt.Sprint(op.Name, " ", i)
		}
		body, err := toml.Marshal(op)
		if err != nil {
			return Draft{}, err
		}
		table := "[[operation]]\n" + string(body)
		if err := try(ctx, top+table, data); ctx.Err() != nil {
			return Draft{}, ctx.Err()
		} else if err != nil {
			failure = fmt.Errorf("%s: %w", op.Name, err)
			table = commentOut(fmt.Sprintf("This needs arguments or SQL of your own: %v\n%s", err, table))
		} else {
			kept = append(kept, op.Name)
		}
		text.WriteString("\n" + table)
	}
	if len(kept) == 0 {
		return Draft{}, fmt.Errorf("no operation runs without help, such as %w", failure)
	}
	return Draft{text.String(), len(kept)}, nil
}

func try(ctx context.Context, file string, data *dataset.Dataset) error {
	w, err := workload.Parse(strings.NewReader(file), "draft")
	if err == nil {
		err = data.Try(ctx, w.Operations[0], trialCalls)
	}
	if mistake, ok := errors.AsType[*workload.Mistake](err); ok {
		return mistake.Err // its line is not that of the finished file
	}
	return err
}

// commentOut also drops the control characters that a name in an error may hold, and a comment may not.
func commentOut(text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.ToValidUTF8(text, "?")) {
		out.WriteString("# " + strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return -1
			}
			return r
		}, line) + "\n")
	}
	return out.String()
}
