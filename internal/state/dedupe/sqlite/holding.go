package sqlite

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
)

const (
	maxPackSize   = 256 << 10
	secondsPerDay = 24 * 60 * 60
)

// packID tells a stored pack from every other. SQLite may give its row to a later one.
type packID struct {
	Row, KeptFrom int64
	// Newest is a record time.
	Newest, Bytes int64
}

const packIDColumns = `id, kept_from, newest, length(keys)`

func (id *packID) columns() []any { return []any{&id.Row, &id.KeptFrom, &id.Newest, &id.Bytes} }

// pack is keys that are stored, and purged, together.
type pack struct {
	packID
	owner owner
	keys  []byte // nil once it is staged
	day   int64  // under which it is filled
}

func (p *pack) columns() []any { return append(p.packID.columns(), &p.keys) }

func (p *pack) isStaged() bool { return p.keys == nil }

// idAt returns the ID, but for any row that it does not have yet, of a pack that commits now.
func (p *pack) idAt(now time.Time) packID {
	return packID{p.Row, max(now.Unix(), p.Newest), p.Newest, max(p.Bytes, int64(len(p.keys)))}
}

func (p *pack) all() iter.Seq[*[keySize]byte] {
	return func(yield func(*[keySize]byte) bool) {
		for rest := p.keys; len(rest) >= keySize && yield((*[keySize]byte)(rest)); rest = rest[keySize:] {
		}
	}
}

// holding is the keys that one attempt has claimed in one set.
type holding struct {
	set    *keySet
	claims *Claims
	window time.Duration

	// ended means that its attempt has.
	ended bool

	packs []*pack
	// filling holds the pack that takes the next key: under 0 for records of the
	// past, and under its day for one of the future, which must not keep others alive.
	filling map[int64]*pack
	latest  *pack
	// full is the packs that are yet to be staged.
	full    []*pack
	staging sync.WaitGroup
	// purged is what the commit removes from the set.
	purged []pack
}

// add returns the pack that has taken a key.
func (h *holding) add(key *[keySize]byte, seconds, now int64) owner {
	var day int64
	if seconds > now {
		day = seconds / secondsPerDay
	}
	p := h.latest
	if p == nil || p.day != day {
		p = h.filling[day]
	}
	if p == nil || len(p.keys) >= maxPackSize {
		var room []byte
		if p != nil { // the next is likely to fill too, and to grow it would make several times its size of garbage
			room, h.full = make([]byte, 0, maxPackSize), append(h.full, p)
		}
		p = &pack{packID: packID{Newest: noTime}, owner: h.set.newOwner(), keys: room, day: day}
		h.packs = append(h.packs, p)
		h.filling[day] = p
		h.set.open[p.owner] = h.claims
	}
	h.latest = p
	p.keys, p.Newest = append(p.keys, key[:]...), max(p.Newest, seconds)
	return p.owner
}

// giveUp takes the claimed keys out of the set again.
func (h *holding) giveUp() {
	h.set.mu.Lock()
	defer h.set.mu.Unlock()
	h.ended = true
	if h.set.closed {
		return
	}
	var staged []owner
	for _, p := range h.packs {
		delete(h.set.open, p.owner)
		if p.isStaged() {
			staged = append(staged, p.owner)
		} else {
			h.set.recent.removePack(p)
		}
	}
	names := newRenaming(staged)
	for shard := 0; len(staged) > 0 && shard < shards; shard++ {
		h.set.recent.removeOwned(shard, names)
	}
}

// store writes the claimed keys, and deletes those whose window has passed.
func (h *holding) store(tx sqldb.Tx, now time.Time) (err error) {
	scope, agent := h.set.scope, h.set.agent
	h.purged, err = sqldb.Collect(sqldb.Select(tx.Reader, (*pack).columns,
		`DELETE FROM key_packs WHERE scope = ? AND agent = ? AND NOT staged AND kept_from < ? RETURNING `+packIDColumns+`, keys`,
		scope, agent, now.Add(-h.window).Unix()))
	if err != nil {
		return err
	}
	for _, p := range h.purged {
		err := tx.Exec(`INSERT INTO agents (scope, agent, horizon) VALUES (?1, ?2, ?3)
			ON CONFLICT DO UPDATE SET horizon = max(coalesce(horizon, ?3), ?3)`, scope, agent, p.Newest)
		if err != nil {
			return err
		}
	}
	for _, p := range h.packs {
		p.packID = p.idAt(now)
		if p.isStaged() {
			err = adopt(tx, p.packID)
		} else {
			err = h.insert(tx, &p.packID, p.keys, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// insert sets the row of id.
func (h *holding) insert(tx sqldb.Tx, id *packID, keys []byte, staged bool) error {
	_, err := tx.Get([]any{&id.Row}, `INSERT INTO key_packs (scope, agent, kept_from, newest, keys, staged, checksum)
		VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		h.set.scope, h.set.agent, id.KeptFrom, id.Newest, keys, staged, packChecksum(keys, id.Newest))
	return err
}

// keep makes the set in memory match what store wrote.
func (h *holding) keep() {
	h.set.mu.Lock()
	defer h.set.mu.Unlock()
	h.ended = true
	for _, p := range h.purged {
		h.set.purge(&p)
	}
	for _, p := range h.packs {
		delete(h.set.open, p.owner)
		h.set.store(p.packID, p.owner)
	}
	h.set.spillSoon()
}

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
