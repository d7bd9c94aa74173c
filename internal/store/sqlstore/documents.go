package sqlstore

import (
	"context"

	"github.com/weir/weir/internal/infra/sqldb"
)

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
