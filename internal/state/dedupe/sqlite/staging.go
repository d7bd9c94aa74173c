package sqlite

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/infra/sqldb"
)

// stageFull writes a holding's full packs while its attempt goes on. They then take no
// memory, and a large batch's commit holds up no other. The caller holds the set's mu.
func (k *Keys) stageFull(ctx context.Context, h *holding) {
	for _, p := range h.full {
		id, keys := p.idAt(k.now()), p.keys
		h.staging.Go(func() {
			// If this fails, the commit writes the pack.
			_ = k.db.WriteUnsynced(ctx, func(tx sqldb.Tx) error {
				tx.Then(func() {
					h.set.mu.Lock()
					defer h.set.mu.Unlock()
					p.packID, p.keys = id, nil
				})
				return h.insert(tx, &id, keys, true)
			})
		})
	}
	h.full = nil
}

// unstage removes what an attempt that has ended has staged. What it misses, the next sweep removes.
func (k *Keys) unstage(h *holding) {
	h.staging.Wait()
	_ = k.db.WriteUnsynced(context.Background(), func(tx sqldb.Tx) error {
		for _, p := range h.packs {
			if !p.isStaged() {
				continue
			}
			if err := tx.Exec(`DELETE FROM key_packs WHERE id = ? AND staged`, p.Row); err != nil {
				return err
			}
		}
		return nil
	})
}

// adopt makes a staged pack count. Its row keeps its size, so SQLite writes only its first page again.
func adopt(tx sqldb.Tx, id packID) error {
	found, err := tx.Get([]any{&id.Row}, `UPDATE key_packs SET staged = false, kept_from = ? WHERE id = ? AND staged RETURNING id`, id.KeptFrom, id.Row)
	if err == nil && !found {
		return errors.New("some of the batch's duplicate keys have gone from the ledger")
	}
	return err
}
