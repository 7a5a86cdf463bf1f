package model

import (
	"context"
	"database/sql"
	"sync"
)

// A preparer runs each query through a sql.Stmt that it keeps while the schema changes.
type preparer struct {
	std        *sql.DB
	statements sync.Map // by query
}

func (p *preparer) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if s, ok := p.statements.Load(query); ok {
		return s.(*sql.Stmt), nil
	}
	s, err := p.std.PrepareContext(ctx, query)
	if err == nil {
		p.statements.Store(query, s)
	}
	return s, err
}

func (p *preparer) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	s, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args...)
}

func (p *preparer) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	s, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args...)
}
