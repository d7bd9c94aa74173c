package sqlite

import (
	"context"

	"github.com/weir/weir/internal/sqldb"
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

// unstage removes what an attempt that has ended has staged. What it misses, the next start removes.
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

// unstageAll cannot fail, so that a ledger opens on a full disk. Staged packs do no harm but take room.
func (l *Ledger) unstageAll(ctx context.Context) {
	_ = l.db.Exec(ctx, `DELETE FROM key_packs WHERE staged`)
}
