package pure

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

func registerList(raw *sqlite3.Conn) error {
	//nolint:staticcheck // its successor is a generic method, which needs Go 1.27
	return sqlite3.CreateModule(raw, engine.ListTable, nil, func(raw *sqlite3.Conn, _, _, _ string, _ ...string) (listModule, error) {
		return listModule{}, raw.DeclareVTab("CREATE TABLE x(value, list HIDDEN)")
	})
}

type listModule struct{}

func (listModule) BestIndex(info *sqlite3.IndexInfo) error {
	const listColumn = 1
	for i, constraint := range info.Constraint {
		if constraint.Usable && constraint.Column == listColumn {
			info.ConstraintUsage[i] = sqlite3.IndexConstraintUsage{ArgvIndex: 1, Omit: true}
			info.EstimatedCost, info.EstimatedRows = 1, 25
			return nil
		}
	}
	return sqlite3.CONSTRAINT
}

func (listModule) Open() (sqlite3.VTabCursor, error) { return &listCursor{}, nil }

type listCursor struct {
	values []value.Value
	at     int
}

func (l *listCursor) Filter(_ int, _ string, args ...sqlite3.Value) error {
	l.values, _ = args[0].Pointer().([]value.Value)
	l.at = 0
	return nil
}

func (l *listCursor) Next() error {
	l.at++
	return nil
}

func (l *listCursor) EOF() bool { return l.at >= len(l.values) }

func (l *listCursor) RowID() (int64, error) { return int64(l.at), nil }

func (l *listCursor) Column(ctx sqlite3.Context, _ int) error {
	setResult(ctx, &l.values[l.at])
	return nil
}
