package sqlite

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/infra/sqldb"
)

// stageFull writes a holding's full packs while its attempt goes on. They then take no
// memory, and a large batch's commit holds up no other. The caller holds mu.
func (l *Ledger) stageFull(ctx context.Context, h *holding) {
	for _, p := range h.full {
		id, keys := p.idAt(l.now()), p.keys
		h.staging.Go(func() {
			// If this fails, the commit writes the pack.
			_ = l.db.WriteUnsynced(ctx, func(tx sqldb.Tx) error {
				l.then(tx, func() { p.packID, p.keys = id, nil })
				return h.insert(tx, &id, keys, true)
			})
		})
	}
	h.full = nil
}

// unstage removes what an attempt that has ended has staged. What it misses, the next sweep removes.
func (l *Ledger) unstage(h *holding) {
	h.staging.Wait()
	_ = l.db.WriteUnsynced(context.Background(), func(tx sqldb.Tx) error {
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

// sweep removes what earlier processes have left staged, which does no harm but takes room. It comes
// before the first lease, not with Open: whoever only reads may do so beside a process that is staging.
func (l *Ledger) sweep(ctx context.Context) {
	l.swept.Do(func() { _ = l.db.Exec(ctx, `DELETE FROM key_packs WHERE staged`) })
}

// adopt makes a staged pack count. Its row keeps its size, so SQLite writes only its first page again.
func adopt(tx sqldb.Tx, id packID) error {
	found, err := tx.Get([]any{&id.Row}, `UPDATE key_packs SET staged = false, kept_from = ? WHERE id = ? AND staged RETURNING id`, id.KeptFrom, id.Row)
	if err == nil && !found {
		return errors.New("some of the batch's duplicate keys have gone from the ledger")
	}
	return err
}
