package sqldb

import (
	"context"
	"database/sql"
	"sync"
)

// maxStatements is well above the number that a batch runs.
const maxStatements = 256

// statements keeps those of a SQLite pool prepared that come more than once, since to parse
// one takes longer than to run it. The nil statements keeps none.
type statements struct {
	pool *sql.DB

	mu       sync.Mutex
	prepared map[string]*sql.Stmt
	// seen counts the uses of the others, and wanted lists those that are to be prepared.
	seen   map[string]int
	wanted []string
}

func newStatements(pool *sql.DB) *statements {
	return &statements{pool: pool, prepared: map[string]*sql.Stmt{}, seen: map[string]int{}}
}

// find returns nil unless a query has been prepared.
func (s *statements) find(query string) *sql.Stmt {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	statement := s.prepared[query]
	if statement == nil && len(s.prepared) < maxStatements {
		if len(s.seen) == maxStatements {
			clear(s.seen)
		}
		if s.seen[query]++; s.seen[query] == 2 {
			s.wanted = append(s.wanted, query)
		}
	}
	return statement
}

// catchUp needs a connection, so it comes outside a transaction. What fails here fails again when it is run.
func (s *statements) catchUp(ctx context.Context) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, query := range s.wanted {
		if statement, err := s.pool.PrepareContext(ctx, query); err == nil {
			s.prepared[query] = statement
		}
	}
	s.wanted = nil
}

// source is a pool, or a transaction.
type source interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// query runs a query, as a prepared statement if there is one.
func (r Reader) query(query string, args []any) (*sql.Rows, error) {
	if statement := r.prepared(query); statement != nil {
		return statement.QueryContext(r.ctx, args...)
	}
	return r.source.QueryContext(r.ctx, query, args...)
}

func (tx Tx) exec(query string, args []any) (sql.Result, error) {
	if statement := tx.prepared(query); statement != nil {
		return statement.ExecContext(tx.ctx, args...)
	}
	return tx.tx.ExecContext(tx.ctx, query, args...)
}

func (r Reader) prepared(query string) *sql.Stmt {
	statement := r.statements.find(query)
	if tx, within := r.source.(*sql.Tx); within && statement != nil {
		return tx.StmtContext(r.ctx, statement)
	}
	return statement
}
