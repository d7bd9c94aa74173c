package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
)

// Remedy is that for a [LostPack].
const Remedy = "put back the file or a backup, or else run weir restore --accept-lost-files"

// LostPack is some keys that are damaged or gone.
type LostPack struct {
	keySetName
	id   packID
	path string
}

func (p LostPack) String() string {
	return fmt.Sprintf("%s: %d duplicate keys of the agent %q in %s are damaged or gone", p.path, p.id.Bytes/keySize, p.agent, p.scope)
}

// Lost reads all packs, and returns those that are not sound.
func (k *Keys) Lost(ctx context.Context) (lost []LostPack, _ error) {
	columns := func(p *LostPack) []any { return append(p.id.columns(), &p.scope, &p.agent) }
	all, err := sqldb.Collect(sqldb.Select(k.db.Read(ctx), columns, `SELECT `+packIDColumns+`, scope, agent FROM key_packs`))
	if err != nil {
		return nil, err
	}
	for _, stored := range all {
		p, isSound, err := k.readPack(ctx, stored.id)
		if err != nil {
			return nil, err
		}
		if !isSound {
			stored.path = k.placeOf(p)
			lost = append(lost, stored)
		}
	}
	return lost, nil
}

// GiveUp drops lost packs, before any set is loaded. A record that may be among them is then too old to tell.
func (k *Keys) GiveUp(ctx context.Context, lost []LostPack) error {
	now := k.now().Unix()
	return k.db.Write(ctx, func(tx sqldb.Tx) error {
		for _, p := range lost {
			if err := errors.Join(raiseHorizon(tx, p.keySetName, min(p.id.Newest, now)), dropPack(tx, p.id, now)); err != nil {
				return err
			}
		}
		return nil
	})
}

// dropPack leaves an empty pack in the place of one that the horizon cannot stand for, until its window has passed.
func dropPack(tx sqldb.Tx, id packID, now int64) error {
	if id.Newest != noTime && id.Newest <= now {
		return tx.Exec(`DELETE FROM key_packs WHERE id = ?`, id.Row)
	}
	return tx.Exec(`UPDATE key_packs SET keys = x'', file = '', size = 0, checksum = ? WHERE id = ?`, packChecksum(nil, id.Newest), id.Row)
}

// mayBeLost reports whether an empty pack may have held the key of a record. One of the future holds a single day.
func (h *holding) mayBeLost(seconds, now int64) bool {
	return slices.ContainsFunc(h.set.lost, func(id packID) bool {
		isAlike := id.Newest == noTime || seconds == noTime || seconds <= id.Newest && seconds/secondsPerDay == id.Newest/secondsPerDay
		return isAlike && now <= id.KeptFrom+int64(h.window/time.Second)
	})
}
