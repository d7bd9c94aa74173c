package sqlite

import (
	"context"
	"fmt"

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

// GiveUp purges lost packs ahead of their time, before any set is loaded. A record that may be among them is then too old to tell.
func (k *Keys) GiveUp(ctx context.Context, lost []LostPack) error {
	return k.db.Write(ctx, func(tx sqldb.Tx) error {
		for _, p := range lost {
			if err := tx.Exec(`DELETE FROM key_packs WHERE id = ?`, p.id.Row); err != nil {
				return err
			}
			if err := raiseHorizon(tx, p.keySetName, min(p.id.Newest, k.now().Unix())); err != nil {
				return err
			}
		}
		return nil
	})
}
