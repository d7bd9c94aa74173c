package sqlite

import (
	"database/sql"
	"math"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/pkg/agent"
)

// packs is the states of one log. They are stored some dozens to a row, in the order of
// their keys' hashes, since SQLite takes longer over a row than an agent does over a state.
type packs struct {
	scope batch.Scope
	log   string
}

// pack is one row.
type pack struct {
	// id is 0 if no row reaches that far.
	id, last int64
	slots    []slot
}

// read makes into the pack in which a hash belongs.
func (ps packs) read(from sqldb.Reader, hash int64, into *pack) error {
	var stored []byte
	*into = pack{last: math.MaxInt64, slots: into.slots[:0]}
	found, err := from.Get([]any{&into.id, &into.last, &stored},
		`SELECT id, last, states FROM state_packs WHERE scope = ? AND agent = ? AND last >= ? ORDER BY last LIMIT 1`, string(ps.scope), ps.log, hash)
	if found {
		into.slots, err = decodePack(into.slots, stored)
	}
	return err
}

// placesOf returns those of some keys, in order.
func placesOf(keys []string) []place {
	places := make([]place, len(keys))
	for i, key := range keys {
		places[i] = placeOf(key)
	}
	slices.SortFunc(places, place.compare)
	return slices.Compact(places)
}

// find returns the states in some places.
func (ps packs) find(from sqldb.Reader, places []place) (states []agent.State, _ error) {
	var p pack
	next := 0
	for i, wanted := range places {
		if i == 0 || wanted.hash > p.last {
			if err := ps.read(from, wanted.hash, &p); err != nil {
				return nil, err
			}
			next = 0
		}
		for next < len(p.slots) && p.slots[next].compare(wanted) < 0 {
			next++
		}
		if next < len(p.slots) && p.slots[next].place == wanted {
			states = append(states, p.slots[next].state())
		}
	}
	return states, nil
}

// edit is a state to keep, or the key of one to drop.
type edit struct {
	place
	keep *agent.State
	// turn decides between the edits of one key.
	turn int
}

// change drops some states, and then keeps some.
func (ps packs) change(tx sqldb.Tx, drop []string, keep []agent.State) error {
	edits := make([]edit, 0, len(drop)+len(keep))
	for _, key := range drop {
		edits = append(edits, edit{place: placeOf(key)})
	}
	for i := range keep {
		edits = append(edits, edit{placeOf(keep[i].Key), &keep[i], i + 1})
	}
	slices.SortFunc(edits, func(a, b edit) int {
		if order := a.compare(b.place); order != 0 {
			return order
		}
		return b.turn - a.turn
	})
	edits = slices.CompactFunc(edits, func(a, b edit) bool { return a.place == b.place })

	var p pack
	var edited []slot
	for len(edits) > 0 {
		if err := ps.read(tx.Reader, edits[0].hash, &p); err != nil {
			return err
		}
		within := 1
		for within < len(edits) && edits[within].hash <= p.last {
			within++
		}
		edited = appendEdited(edited[:0], p.slots, edits[:within])
		if err := ps.write(tx, pack{p.id, p.last, edited}); err != nil {
			return err
		}
		edits = edits[within:]
	}
	return nil
}

func appendEdited(dst, slots []slot, edits []edit) []slot {
	for _, e := range edits {
		for len(slots) > 0 && slots[0].compare(e.place) <= 0 {
			if slots[0].place != e.place {
				dst = append(dst, slots[0])
			}
			slots = slots[1:]
		}
		if e.keep != nil {
			dst = append(dst, slot{place: e.place, records: e.keep.Records, due: e.keep.Due.UnixMilli(), rest: e.keep.Data})
		}
	}
	return append(dst, slots...)
}

// write stores a pack, in several rows if it is too large for one.
func (ps packs) write(tx sqldb.Tx, p pack) error {
	if len(p.slots) == 0 {
		return tx.Exec(`DELETE FROM state_packs WHERE id = ?`, p.id)
	}
	stored := encodePack(p.slots)
	if len(stored) <= maxPackSize {
		return ps.writeRow(tx, p, stored)
	}
	parts := p.divide(len(stored)/freshPackSize + 1)
	if len(parts) == 1 {
		return ps.writeRow(tx, p, stored)
	}
	for _, part := range parts {
		if err := ps.write(tx, part); err != nil {
			return err
		}
	}
	return nil
}

// divide returns up to so many packs, of which the last takes p's row. Keys of one hash stay together.
func (p pack) divide(count int) (parts []pack) {
	size := (len(p.slots) + count - 1) / count
	for at := size; at < len(p.slots); at++ {
		if last := p.slots[at-1].hash; last != p.slots[at].hash {
			parts = append(parts, pack{last: last, slots: p.slots[:at]})
			p.slots = p.slots[at:]
			at = size - 1
		}
	}
	return append(parts, p)
}

func (ps packs) writeRow(tx sqldb.Tx, p pack, stored []byte) error {
	var records int64
	var openDue, idleDue sql.NullInt64
	for i := range p.slots {
		s, due := &p.slots[i], &idleDue
		if s.records > 0 {
			due = &openDue
		}
		if !due.Valid || s.due < due.Int64 {
			*due = sql.NullInt64{Int64: s.due, Valid: true}
		}
		records += s.records
	}
	if p.id == 0 {
		return tx.Exec(`INSERT INTO state_packs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)`, string(ps.scope), ps.log, p.last, records, openDue, idleDue, stored)
	}
	return tx.Exec(`UPDATE state_packs SET records = ?, open_due = ?, idle_due = ?, states = ? WHERE id = ?`, records, openDue, idleDue, stored, p.id)
}
