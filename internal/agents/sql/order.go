package sql

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
)

// fingerprint stands for a key.
type fingerprint [16]byte

func compareFingerprints(a, b fingerprint) int { return bytes.Compare(a[:], b[:]) }

// order keeps a batch from overwriting what a later one has written. A batch that overtakes
// another leaves its keys beside its marker, for as long as that is under way.
type order struct {
	// overtakes means that an earlier batch is under way.
	overtakes bool
	keyPages  int
	// later holds the keys that later batches have written, sorted.
	later []fingerprint
}

func (f *forwarder) keysSender() string { return "keys of " + f.name }

func (f *forwarder) overwrites() bool {
	return f.Mode != modeInsert && slices.ContainsFunc(f.columns, func(c column) bool { return !c.key && !c.adds })
}

// learnOrder is called in the table's turn.
func (p *part) learnOrder(s session) error {
	p.order = order{}
	if !p.overwrites() {
		return nil
	}
	queue, err := p.out.Queue()
	if err != nil {
		return err
	}
	p.overtakes = queue.Oldest < p.out.TxnID()
	err = s.exec(fmt.Sprintf("DELETE FROM %s WHERE sender = %s AND txn_id <= %d", markerTable, p.db.Placeholder(1), queue.Oldest), p.keysSender())
	if err != nil {
		return err
	}
	// The time leaves out what another ledger has left under higher TxnIDs.
	later := fmt.Sprintf("txn_id > %d AND sent_ms >= %d", p.out.TxnID(), queue.Claimed.UnixMilli())
	err = p.eachPage(s.ctx, s.tx, p.keysSender(), later, func(page []byte) error {
		for key := range slices.Chunk(page, len(fingerprint{})) {
			p.later = append(p.later, fingerprint(key))
		}
		return nil
	})
	slices.SortFunc(p.later, compareFingerprints)
	return err
}

func (p *part) fingerprintOf(r row) fingerprint { return xxh3.HashString128(p.keyOf(r)).Bytes() }

func (p *part) isOvertaken(r row) bool {
	if len(p.later) == 0 {
		return false
	}
	_, found := slices.BinarySearchFunc(p.later, p.fingerprintOf(r), compareFingerprints)
	return found
}

func (p *part) writeInOrder(s session, rows []row) error {
	var ahead, overtaken []row
	for _, r := range rows {
		if r.overtaken {
			overtaken = append(overtaken, r)
		} else {
			ahead = append(ahead, r)
		}
	}
	if err := p.write(s, ahead); err != nil {
		return err
	}
	return p.write(s, overtaken)
}

// noteKeys is for rows that the database has taken.
func (p *part) noteKeys(s session, rows []row) error {
	if !p.overtakes {
		return nil
	}
	var page []byte
	for _, r := range rows {
		key := p.fingerprintOf(r)
		page = append(page, key[:]...)
	}
	p.keyPages++
	return p.addPage(s, p.keysSender(), p.keyPages, page)
}
