// Package sqlite is the store of one machine. Other processes may read it while one writes.
package sqlite

import (
	"context"
	"embed"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/sqlitedb"
	"github.com/weir/weir/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Store implements [store.Store].
type Store struct {
	db *sqlitedb.DB
}

// Open opens or creates the store at path.
func Open(ctx context.Context, path string) (*Store, error) {
	db, err := sqlitedb.Open(ctx, path, migrations)
	if err != nil {
		return nil, err
	}
	return &Store{db}, nil
}

// Close closes the store's file.
func (s *Store) Close() error { return s.db.Close() }

// Witness implements [store.Runs].
func (s *Store) Witness(ctx context.Context) (ledger.Identity, error) {
	var seen ledger.Identity
	_, err := s.db.Read(ctx).Get([]any{&seen.ID, &seen.LastTxnID},
		`SELECT id, (SELECT coalesce(max(txn), 0) FROM audits) FROM ledger`)
	return seen, err
}

// BindLedger implements [store.Runs].
func (s *Store) BindLedger(ctx context.Context, id string) error {
	return s.db.Exec(ctx, `INSERT INTO ledger SELECT ? WHERE NOT EXISTS (SELECT 1 FROM ledger)`, id)
}

// StartRun implements [store.Runs].
func (s *Store) StartRun(ctx context.Context, run store.Run) (id int64, err error) {
	err = s.db.Write(ctx, func(tx sqlitedb.Tx) error {
		_, err := tx.Get([]any{&id}, `INSERT INTO runs (run) VALUES (?) RETURNING id`, sqlitedb.JSON{Of: run})
		return err
	})
	return id, err
}

// EndRun implements [store.Runs].
func (s *Store) EndRun(ctx context.Context, id int64, state, message string) error {
	return s.db.Exec(ctx, `UPDATE runs SET state = ?, message = ? WHERE id = ?`, state, message, id)
}

// Run implements [store.Runs].
func (s *Store) Run(ctx context.Context, id int64) (store.Run, error) {
	var run store.Run
	found, err := s.db.Read(ctx).Get([]any{sqlitedb.JSON{Of: &run}, &run.State, &run.Message},
		`SELECT run, state, message FROM runs WHERE id = ?`, id)
	if err == nil && !found {
		err = store.ErrNotFound
	}
	return run, err
}

// KeepTable implements [store.Runs].
func (s *Store) KeepTable(ctx context.Context, checksum string, content []byte) error {
	return s.db.Exec(ctx, `INSERT INTO lookup_tables VALUES (?, ?) ON CONFLICT DO NOTHING`, checksum, content)
}
