package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// maxStatements is well above the number that a batch runs.
const maxStatements = 256

// source is a pool, a connection or a transaction.
type source interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// statements keeps those of SQLite prepared that come more than once, since to parse one
// takes longer than to run it. The nil statements keeps none.
type statements struct {
	source source

	mu       sync.Mutex
	prepared map[string]*sql.Stmt
	seen     map[string]bool
}

func newStatements(source source) *statements {
	return &statements{source: source, prepared: map[string]*sql.Stmt{}, seen: map[string]bool{}}
}

// find returns nil unless a query is prepared.
func (s *statements) find(ctx context.Context, query string) *sql.Stmt {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if statement := s.prepared[query]; statement != nil || len(s.prepared) == maxStatements {
		return statement
	}
	if !s.seen[query] {
		if len(s.seen) == maxStatements {
			clear(s.seen)
		}
		s.seen[query] = true
	} else if statement, err := s.source.PrepareContext(ctx, query); err == nil { // or else it fails again when it is run
		s.prepared[query] = statement
	}
	return s.prepared[query]
}

func (s *statements) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.prepared {
		err = errors.Join(err, statement.Close())
	}
	return err
}

// query runs a query, as a prepared statement if there is one.
func (r Reader) query(query string, args []any) (*sql.Rows, error) {
	r.progress()
	if statement := r.statements.find(r.ctx, query); statement != nil {
		return statement.QueryContext(r.ctx, args...)
	}
	return r.source.QueryContext(r.ctx, query, args...)
}

func (tx Tx) exec(query string, args []any) (sql.Result, error) {
	tx.progress()
	if statement := tx.statements.find(tx.ctx, query); statement != nil {
		return statement.ExecContext(tx.ctx, args...)
	}
	return tx.source.ExecContext(tx.ctx, query, args...)
}

func (r Reader) progress() {
	if r.watchdog != nil {
		r.watchdog.Reset(statementTimeout)
	}
}
