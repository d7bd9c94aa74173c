package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/infra/sqldb"
)

// load reads only the packs that the set's indexes lack. Nobody else uses the set yet.
func (k *Keys) load(ctx context.Context, set *keySet, window time.Duration) error {
	r := k.db.Read(ctx)
	set.stored, set.open = map[packID]owner{}, map[owner]*Claims{}
	set.storedKeys = 0
	set.lost = nil
	_, err := r.Get([]any{&set.horizon}, `SELECT coalesce((SELECT horizon FROM agents WHERE scope = ? AND agent = ?), ?)`,
		set.scope, set.agent, int64(noTime))
	if err != nil {
		return err
	}
	ids, err := sqldb.Collect(sqldb.Select(r, (*packID).columns,
		`SELECT `+packIDColumns+` FROM key_packs WHERE scope = ? AND agent = ?`, set.scope, set.agent))
	if err != nil {
		return err
	}
	if set.indexStem, err = k.indexStem(r, set.keySetName); err != nil {
		return err
	}
	if set.fileStem, err = k.fileStem(r); err != nil {
		return err
	}

	unread := map[packID]bool{}
	for _, id := range ids {
		unread[id] = true
	}
	k.openIndexes(ctx, set, unread)
	for _, id := range ids {
		if !unread[id] {
			continue
		}
		set.mu.Lock()
		err := k.loadPack(ctx, set, id, window)
		spills := set.mustSpill()
		set.mu.Unlock()
		if err != nil {
			return errors.Join(err, set.unload())
		}
		if spills {
			set.spill()
		}
	}
	return nil
}

// indexStem differs from ledger to ledger, so that one which is made anew finds no index.
func (k *Keys) indexStem(r sqldb.Reader, name keySetName) (string, error) {
	id, err := ledgerID(r)
	return fmt.Sprintf(indexName, k.path, xxh3.HashString(fmt.Sprintf("%s %q %q", id, name.scope, name.agent))), err
}

func ledgerID(r sqldb.Reader) (id string, err error) {
	_, err = r.Get([]any{&id}, `SELECT id FROM identity`)
	return id, err
}

// pathsFrom returns those of the files whose paths start with a stem.
func pathsFrom(stem string) (paths []string) {
	dir, start := filepath.Split(stem)
	files, _ := os.ReadDir(filepath.Clean(dir)) // without indexes, the packs are read
	for _, file := range files {
		if strings.HasPrefix(file.Name(), start) {
			paths = append(paths, dir+file.Name())
		}
	}
	return paths
}

// openIndexes takes the packs that they have out of unread, and removes those that are of no use.
func (k *Keys) openIndexes(ctx context.Context, set *keySet, unread map[packID]bool) {
	for _, path := range slices.Concat(pathsFrom(k.path+"-keys1-"), pathsFrom(k.path+"-keys2-")) {
		_ = os.Remove(path) // an index of an earlier layout only takes room
	}
	for _, path := range pathsFrom(set.indexStem) {
		x, err := openIndex(path)
		if err != nil {
			warnOfIndex(ctx, err)
			_ = os.Remove(path) // or the next start warns again
			continue
		}
		x.adopt(func(id packID) bool {
			defer delete(unread, id)
			return unread[id]
		})
		set.indexes = append(set.indexes, x)
	}
	set.removeEmptyIndexes()
}

// replaceIndex reads from the ledger what a damaged index held. The caller holds the set's mu.
func (k *Keys) replaceIndex(ctx context.Context, set *keySet, damaged *keyIndex, cause error, window time.Duration) error {
	warnOfIndex(ctx, cause)
	for id := range damaged.owners {
		if err := k.loadPack(ctx, set, id, window); err != nil {
			return err
		}
		damaged.drop(id)
	}
	set.removeEmptyIndexes()
	return nil
}

func warnOfIndex(ctx context.Context, cause error) {
	slog.WarnContext(ctx, "an index of duplicate keys is of no use, so its keys are read from the ledger", "error", cause)
}

// loadPack adds all keys of a stored pack to the set's recent ones, or none.
func (k *Keys) loadPack(ctx context.Context, set *keySet, id packID, window time.Duration) error {
	p, isSound, err := k.readPack(ctx, id)
	if err != nil {
		return err
	}
	if isSound && len(p.keys) == 0 {
		set.lost = append(set.lost, id)
		return nil
	}
	if isSound {
		p.owner = set.newOwner()
		set.recent.addPack(p)
		set.store(id, p.owner)
		return nil
	}
	expiry := time.Unix(id.KeptFrom, 0).Add(window)
	if expiry.Before(k.now()) { // a commit purges it, or is doing so just now
		set.horizon = max(set.horizon, id.Newest)
		return nil
	}
	return fmt.Errorf("%s, so a repeat could be delivered until %s; %s", LostPack{set.keySetName, id, k.placeOf(p)}, expiry.UTC().Format(time.RFC3339), Remedy)
}

// readPack fails only for a cause that says nothing of the pack.
func (k *Keys) readPack(ctx context.Context, id packID) (_ *pack, isSound bool, _ error) {
	p := &pack{packID: id}
	var sum sql.Null[int64]
	found, err := k.db.Read(ctx).Get([]any{&p.keys, &sum, &p.file, &p.start},
		`SELECT keys, checksum, file, start FROM key_packs WHERE id = ? AND kept_from = ?`, id.Row, id.KeptFrom)
	if found && p.isInFile() {
		p.keys, err = k.readAt(p.location, id.Bytes)
	}
	if err != nil && !sqldb.IsDamage(err) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	return p, found && p.isSound(sum), nil
}

// placeOf returns the path of the file that holds a pack.
func (k *Keys) placeOf(p *pack) string {
	if p.isInFile() {
		return k.pathOf(p.file)
	}
	return k.path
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
