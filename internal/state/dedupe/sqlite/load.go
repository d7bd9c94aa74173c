package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/infra/sqldb"
)

// load reads only the packs that the set's index lacks. The caller holds the set's mu.
func (k *Keys) load(ctx context.Context, set *keySet, window time.Duration) error {
	r := k.db.Read(ctx)
	set.stored, set.open = map[packID]owner{}, map[owner]*Claims{}
	_, err := r.Get([]any{&set.horizon}, `SELECT coalesce((SELECT horizon FROM agents WHERE scope = ? AND agent = ?), ?)`,
		set.scope, set.agent, int64(noTime))
	if err != nil {
		return err
	}
	ids, err := sqldb.Collect(sqldb.Select(r, (*packID).columns,
		`SELECT `+packIDColumns+` FROM key_packs WHERE scope = ? AND agent = ? AND NOT staged`, set.scope, set.agent))
	if err != nil {
		return err
	}
	if set.indexPath, err = k.indexPath(r, indexName, set.keySetName); err != nil {
		return err
	}
	if unchecked, err := k.indexPath(r, uncheckedIndexName, set.keySetName); err == nil {
		_ = os.Remove(unchecked) // it only takes room
	}
	indexed, err := set.index.open(set.indexPath)
	if err != nil {
		warnOfIndex(ctx, err)
	}
	set.last = owner(len(indexed))
	for _, id := range ids {
		if o := indexed[id]; o != nobody {
			set.stored[id] = o
			set.index.live[o] = true
			continue
		}
		set.stored[id] = set.newOwner()
		if err := k.loadPack(ctx, set, id, window); err != nil {
			set.recent.free()
			return errors.Join(err, set.index.close())
		}
	}
	return nil
}

// replaceIndex reads from the ledger what a damaged index held. Close then writes a new one.
func (k *Keys) replaceIndex(ctx context.Context, set *keySet, window time.Duration) error {
	warnOfIndex(ctx, fmt.Errorf("%s: %w", set.indexPath, errDamagedIndex))
	for id, o := range set.stored {
		if !set.index.isLive(o) {
			continue
		}
		if err := k.loadPack(ctx, set, id, window); err != nil {
			return err
		}
		set.index.live[o] = false
	}
	return errors.Join(set.index.close(), os.RemoveAll(set.indexPath))
}

func warnOfIndex(ctx context.Context, cause error) {
	slog.WarnContext(ctx, "an index of duplicate keys is of no use, so all are read from the ledger", "error", cause)
}

// loadPack adds all keys of a stored pack to the set's recent ones, or none.
func (k *Keys) loadPack(ctx context.Context, set *keySet, id packID, window time.Duration) error {
	p := pack{packID: id, owner: set.stored[id]}
	var sum sql.Null[int64]
	found, err := k.db.Read(ctx).Get([]any{&p.keys, &sum},
		`SELECT keys, checksum FROM key_packs WHERE id = ? AND kept_from = ? AND NOT staged`, id.Row, id.KeptFrom)
	if err != nil && !sqldb.IsDamage(err) {
		return err
	}
	if found && p.isSound(sum) {
		for key := range p.all() {
			set.recent.add(key, p.owner)
		}
		return nil
	}
	expiry := time.Unix(id.KeptFrom, 0).Add(window)
	if expiry.Before(k.now()) { // a commit purges it, or is doing so just now
		set.horizon = max(set.horizon, id.Newest)
		return nil
	}
	return fmt.Errorf("%s: %d duplicate keys of the agent %q in %s are damaged, so a repeat could be delivered until %s; "+
		"put back a backup with weir restore FOLDER --replace",
		k.path, id.Bytes/keySize, set.agent, set.scope, expiry.UTC().Format(time.RFC3339))
}

func packChecksum(keys []byte, newest int64) int64 { return int64(xxh3.HashSeed(keys, uint64(newest))) }

// isSound checks a pack that has been read. One that an earlier release stored has no checksum,
// but a page that is blank still shows, since a sound pack holds no key twice.
func (p *pack) isSound(sum sql.Null[int64]) bool {
	if sum.Valid {
		return sum.V == packChecksum(p.keys, p.Newest)
	}
	for rest := p.keys; len(rest) >= 2*keySize; rest = rest[keySize:] {
		if bytes.Equal(rest[:keySize], rest[keySize:2*keySize]) {
			return false
		}
	}
	return true
}
