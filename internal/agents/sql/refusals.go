package sql

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/klauspost/compress/s2"
)

// pageRefusals is the most that are held in memory.
const pageRefusals = 2000

// refusals holds reasons, by the number of the message. They commit with the batch, so that a
// second sending refuses the same.
type refusals map[int64]string

func (r refusals) pack() []byte {
	text, _ := json.Marshal(r) // numbers and strings cannot fail
	return s2.EncodeBetter(nil, text)
}

func unpackRefusals(packed []byte) (r refusals, _ error) {
	text, err := s2.Decode(nil, packed)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return nil, fmt.Errorf("its marker in %s: %w", markerTable, err)
	}
	return r, nil
}

func (f *forwarder) refusalsSender() string { return "refused by " + f.name }

// refuse leaves the last page to the marker, so a marker that has none has no further pages.
func (p *part) refuse(s session, number int64, reason string) error {
	if len(p.refused) == pageRefusals {
		if err := p.addPage(s, p.refusalsSender(), p.refusalPages, p.refused.pack()); err != nil {
			return err
		}
		p.refusalPages++
		clear(p.refused)
	}
	p.refused[number] = reason
	return nil
}

func (p *part) markRefusals(s session) error {
	if len(p.refused) == 0 {
		return nil
	}
	return s.exec("UPDATE "+markerTable+" SET refused = "+p.db.Placeholder(1)+p.whereMarker(2), p.refused.pack(), p.name)
}

// passOnRefusals tells the outbox of those that have committed.
func (p *part) passOnRefusals(ctx context.Context, pool *sql.DB) error {
	if len(p.refused) == 0 {
		return nil
	}
	passOn := func(page refusals) {
		for number, reason := range page {
			p.out.Refuse(number, reason)
		}
	}
	passOn(p.refused)
	// A copy of the ledger may have had a batch with this TxnID, so its pages must follow one another.
	for at, found := p.out.Committed().UnixMilli(), true; found; at++ {
		found = false
		err := p.eachPage(ctx, pool, p.refusalsSender(), fmt.Sprintf("txn_id = %d AND sent_ms = %d", p.out.TxnID(), at), func(packed []byte) error {
			found = true
			page, err := unpackRefusals(packed)
			passOn(page)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
