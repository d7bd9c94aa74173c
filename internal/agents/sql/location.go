package sql

import (
	"context"
	"database/sql"

	"github.com/weir/weir/pkg/agent"
)

// Locate implements [agent.Locator].
func (f *forwarder) Locate(agent.System) agent.Location {
	return agent.Location{Place: f.db.Place() + "/" + f.Table}
}

// IsEmpty implements [plan.Inspector].
func (f *forwarder) IsEmpty(ctx context.Context) (empty bool, _ error) {
	err := f.db.Do(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT NOT EXISTS (SELECT 1 FROM "+f.db.QuoteTable(f.Table)+")").Scan(&empty)
	})
	return empty, err
}
