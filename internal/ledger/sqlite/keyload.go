package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/infra/sqldb"
)

// loadKeySet reads only the packs that the set's index lacks.
func (l *Ledger) loadKeySet(ctx context.Context, name keySetName, window time.Duration) (*keySet, error) {
	r := l.db.Read(ctx)
	set := &keySet{keySetName: name, stored: map[packID]owner{}, open: map[owner]*lease{}}
	_, err := r.Get([]any{&set.horizon}, `SELECT coalesce((SELECT horizon FROM agents WHERE scope = ? AND agent = ?), ?)`,
		name.scope, name.agent, int64(noTime))
	if err != nil {
		return nil, err
	}
	ids, err := sqldb.Collect(sqldb.Select(r, (*packID).columns,
		`SELECT `+packIDColumns+` FROM key_packs WHERE scope = ? AND agent = ? AND NOT staged`, name.scope, name.agent))
	if err != nil {
		return nil, err
	}
	if set.indexPath, err = l.indexPath(r, indexName, name); err != nil {
		return nil, err
	}
	if unchecked, err := l.indexPath(r, uncheckedIndexName, name); err == nil {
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
		if err := l.loadPack(ctx, set, id, window); err != nil {
			return nil, errors.Join(err, set.close())
		}
	}
	return set, nil
}

// replaceIndex reads from the ledger what a damaged index held. Close then writes a new one.
func (l *Ledger) replaceIndex(ctx context.Context, set *keySet, window time.Duration) error {
	warnOfIndex(ctx, fmt.Errorf("%s: %w", set.indexPath, errDamagedIndex))
	for id, o := range set.stored {
		if !set.index.isLive(o) {
			continue
		}
		if err := l.loadPack(ctx, set, id, window); err != nil {
			return err
		}
		set.index.live[o] = false
	}
	return errors.Join(set.index.close(), removeIfThere(set.indexPath))
}

func warnOfIndex(ctx context.Context, cause error) {
	slog.WarnContext(ctx, "an index of duplicate keys is of no use, so all are read from the ledger", "error", cause)
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// loadPack adds all keys of a stored pack to the set's recent ones, or none.
func (l *Ledger) loadPack(ctx context.Context, set *keySet, id packID, window time.Duration) error {
	p := pack{packID: id, owner: set.stored[id]}
	var sum sql.Null[int64]
	found, err := l.db.Read(ctx).Get([]any{&p.keys, &sum},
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
	if expiry.Before(l.now()) { // a commit purges it, or is doing so just now
		set.horizon = max(set.horizon, id.Newest)
		return nil
	}
	return fmt.Errorf("%s: %d duplicate keys of the agent %q in %s are damaged, so a repeat could be delivered until %s; "+
		"put back a backup with weir restore FOLDER --replace",
		l.path, id.Bytes/keySize, set.agent, set.scope, expiry.UTC().Format(time.RFC3339))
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
