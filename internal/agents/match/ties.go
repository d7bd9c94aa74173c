package match

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weir/weir/pkg/udr"
)

// maxOdds keeps a great tie from being searched anew for each of many single records.
const maxOdds = 100

// candidate is a record that is as near to a partner as others are.
type candidate struct {
	*entry
	record *udr.Record
}

// meet pairs the records of two moments until one is empty: first those that agree, and then the rest.
// Both go by the order of the records' content, so that of their arrival does not matter.
func (p *pairing) meet(a, b *moment) error {
	if a.side == right {
		a, b = b, a
	}
	pairs := min(a.unpaired, b.unpaired)
	isEven := max(a.unpaired, b.unpaired) <= maxOdds*pairs
	a.unpaired -= pairs
	b.unpaired -= pairs
	if len(a.entries) == 1 && len(b.entries) == 1 {
		p.emit(a.entries[0], b.entries[0])
		return nil
	}
	if err := cmp.Or(p.lineUp(a), p.lineUp(b)); err != nil {
		return err
	}
	if isEven {
		p.pairAgreeing(a, b)
	}
	for len(a.tied) > 0 && len(b.tied) > 0 {
		p.emit(a.tied[0].entry, b.tied[0].entry)
		a.tied = a.tied[1:]
		b.tied = b.tied[1:]
	}
	return nil
}

// lineUp sorts a moment's records by the compared fields, and then by all.
func (p *pairing) lineUp(m *moment) error {
	if m.tied != nil {
		return nil
	}
	for _, e := range m.entries {
		r, err := p.restore(&p.records, e.side, e.values)
		if err != nil {
			return err
		}
		m.tied = append(m.tied, candidate{e, r})
	}
	slices.SortFunc(m.tied, func(a, b candidate) int {
		return cmp.Or(p.orderOf(m.side, a.record, b.record), bytes.Compare(a.values, b.values))
	})
	return nil
}

func (p *pairing) pairAgreeing(ours, theirs *moment) {
	for i, j := 0, 0; i < len(ours.tied) && j < len(theirs.tied); {
		order := p.disagreement(ours.tied[i].record, theirs.tied[j].record)
		if order == 0 {
			p.emit(ours.tied[i].entry, theirs.tied[j].entry)
		}
		if order <= 0 {
			i++
		}
		if order >= 0 {
			j++
		}
	}
	isGone := func(c candidate) bool { return c.gone }
	ours.tied = slices.DeleteFunc(ours.tied, isGone)
	theirs.tied = slices.DeleteFunc(theirs.tied, isGone)
}
