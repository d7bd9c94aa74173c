package sqlite

import (
	"iter"
	"maps"
	"slices"
	"sync/atomic"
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

const packIDColumns = `id, kept_from, newest, size + length(keys)`

func (id *packID) columns() []any { return []any{&id.Row, &id.KeptFrom, &id.Newest, &id.Bytes} }

// pack is keys that are stored, and purged, together.
type pack struct {
	packID
	owner owner
	day   int64 // under which it is filled
	// It has either keys, or else a location and the checksum of what lies there.
	keys []byte
	location
	checksum int64
}

const packColumns = packIDColumns + `, keys, file`

func purgedColumns(to **pack) []any {
	p := new(pack)
	*to = p
	return append(p.columns(), &p.keys, &p.file)
}

func (p *pack) isInFile() bool { return p.file != "" }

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
	// due is the packs that take no more keys and are yet to go to the file, and spare the memory of one that has.
	due   []*pack
	spare []byte
	// hasDue spares most blocks a second wait for the set.
	hasDue atomic.Bool
	file   packFile
	// purged is what the commit removes from the set.
	purged []*pack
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
			room = slices.Grow(h.spare, maxPackSize)
			h.spare = nil
			h.due = append(h.due, p)
			h.hasDue.Store(true)
		}
		p = &pack{packID: packID{Newest: noTime}, owner: h.set.newOwner(), keys: room, day: day}
		h.packs = append(h.packs, p)
		h.filling[day] = p
		h.set.open[p.owner] = h.claims
	}
	h.latest = p
	p.keys = append(p.keys, key[:]...)
	p.Bytes += keySize
	p.Newest = max(p.Newest, seconds)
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
	for _, p := range h.packs {
		delete(h.set.open, p.owner)
	}
	h.set.recent.removePacks(h.packs)
}

// store writes the claimed keys, and deletes those whose window has passed.
func (h *holding) store(tx sqldb.Tx, now time.Time) (err error) {
	h.purged, err = sqldb.Collect(sqldb.Select(tx.Reader, purgedColumns,
		`DELETE FROM key_packs WHERE scope = ? AND agent = ? AND kept_from < ? RETURNING `+packColumns,
		h.set.scope, h.set.agent, now.Add(-h.window).Unix()))
	if err != nil {
		return err
	}
	for _, p := range h.purged {
		if err := raiseHorizon(tx, h.set.keySetName, p.Newest); err != nil {
			return err
		}
	}
	for _, p := range h.packs {
		p.KeptFrom = max(now.Unix(), p.Newest)
		if err := h.insert(tx, p); err != nil {
			return err
		}
	}
	return h.claims.keys.removeEmptied(tx, h.purged)
}

func raiseHorizon(tx sqldb.Tx, set keySetName, newest int64) error {
	return tx.Exec(`INSERT INTO agents (scope, agent, horizon) VALUES (?1, ?2, ?3)
		ON CONFLICT DO UPDATE SET horizon = max(coalesce(horizon, ?3), ?3)`, set.scope, set.agent, newest)
}

// insert sets the pack's row.
func (h *holding) insert(tx sqldb.Tx, p *pack) error {
	inRow, checksum := []byte{}, p.checksum
	if !p.isInFile() {
		inRow, checksum = p.keys, packChecksum(p.keys, p.Newest)
	}
	_, err := tx.Get([]any{&p.Row}, `INSERT INTO key_packs (scope, agent, kept_from, newest, checksum, keys, file, start, size)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		h.set.scope, h.set.agent, p.KeptFrom, p.Newest, checksum, inRow, p.file, p.start, p.Bytes-int64(len(inRow)))
	return err
}

// keep makes the set in memory match what store wrote.
func (h *holding) keep() {
	h.set.mu.Lock()
	defer h.set.mu.Unlock()
	h.ended = true
	h.set.purge(h.purged)
	for _, p := range h.packs {
		delete(h.set.open, p.owner)
		h.set.store(p.packID, p.owner)
	}
	h.set.spillSoon()
}

// stage appends the packs that are due to the holding's file, so that they take no memory
// and a large batch's commit holds up no other. What cannot be appended, the commit puts in its row.
func (h *holding) stage() {
	h.set.mu.Lock()
	due := h.due
	h.due = nil
	h.set.mu.Unlock()
	for _, p := range due {
		at, err := h.file.append(p.keys)
		if err != nil {
			continue
		}
		checksum := packChecksum(p.keys, p.Newest)
		h.set.mu.Lock()
		p.location = at
		p.checksum = checksum
		h.spare = p.keys[:0]
		p.keys = nil
		h.set.mu.Unlock()
	}
}

// finish makes durable what is in the holding's file. If there is one, it gets the last packs too.
func (h *holding) finish() error {
	h.set.mu.Lock()
	if slices.ContainsFunc(h.packs, (*pack).isInFile) {
		h.due = slices.AppendSeq(h.due, maps.Values(h.filling))
		clear(h.filling)
		h.latest = nil
	}
	h.set.mu.Unlock()
	h.stage()
	return h.file.finish()
}
