// Package sqlstore is the store in the SQL that SQLite and PostgreSQL share. Each of
// those drivers brings its own schema.
package sqlstore

import (
	"context"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// Store implements [store.Store].
type Store struct {
	db *sqldb.DB
	// Folder, if set, is where large pages of usage and of trails go, each in a file.
	Folder string
}

// New returns the store in a database that has its schema.
func New(db *sqldb.DB) *Store { return &Store{db: db} }

// DB returns the database, for its driver to copy.
func (s *Store) DB() *sqldb.DB { return s.db }

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// writeAlone runs change in a transaction, after any other that has the same name.
func (s *Store) writeAlone(ctx context.Context, name string, change func(sqldb.Tx) error) error {
	return s.db.Write(ctx, func(tx sqldb.Tx) error {
		if err := tx.Lock(name); err != nil {
			return err
		}
		return change(tx)
	})
}

func required(found bool, err error) error {
	if err == nil && !found {
		return store.ErrNotFound
	}
	return err
}

// LedgerSeen implements [store.LedgerBinding].
func (s *Store) LedgerSeen(ctx context.Context) (id string, lastTxnID int64, err error) {
	_, err = s.db.Read(ctx).Get([]any{&id, &lastTxnID}, `SELECT id, (SELECT coalesce(max(txn), 0) FROM audits) FROM ledger`)
	return id, lastTxnID, err
}

// BindLedger implements [store.LedgerBinding].
func (s *Store) BindLedger(ctx context.Context, id string) error {
	return s.writeAlone(ctx, "ledger", func(tx sqldb.Tx) error {
		return tx.Exec(`INSERT INTO ledger SELECT $1 WHERE NOT EXISTS (SELECT 1 FROM ledger)`, id)
	})
}

func document(from sqldb.Reader, name string) (content []byte, err error) {
	_, err = from.Get([]any{&content}, `SELECT content FROM documents WHERE name = $1`, name)
	return content, err
}

// Document implements [store.Documents].
func (s *Store) Document(ctx context.Context, name string) ([]byte, error) {
	return document(s.db.Read(ctx), name)
}

// ChangeDocument implements [store.Documents].
func (s *Store) ChangeDocument(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	return s.writeAlone(ctx, "document "+name, func(tx sqldb.Tx) error {
		content, err := document(tx.Reader, name)
		if err == nil {
			content, err = change(content)
		}
		if err != nil {
			return err
		}
		return tx.Exec(`INSERT INTO documents VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET content = $2`, name, content)
	})
}
