package table

import (
	"fmt"
	"slices"
)

// peers is the latest notices, if their names do not tell which came first. They must
// agree, so that their order makes no difference.
type peers struct {
	first *issue
	said  map[choice]statement
	// firstEntries are put in said only once there is a peer, as there seldom is.
	firstEntries []*entry
}

// statement is what one notice says of a choice.
type statement struct {
	by      *issue
	entries []*entry
}

// add takes the next notice, and returns a fault if it contradicts a peer.
func (p *peers) add(t *Table, n *issue, entries []*entry) Faults {
	if p.first == nil || p.first.Compare(n.Label) != 0 {
		*p = peers{first: n, firstEntries: entries}
		return nil
	}
	if p.said == nil {
		p.said = map[choice]statement{}
		for rows := range byChoice(p.firstEntries) {
			p.said[rows[0].choice] = statement{p.first, rows}
		}
	}
	listed := 0
	for rows := range byChoice(entries) {
		listed++
		earlier, isSaid := p.said[rows[0].choice]
		switch {
		case isSaid && !slices.EqualFunc(earlier.entries, rows, t.saysTheSame):
			return t.contradiction(n, earlier.by, rows[0])
		case !isSaid && p.first.Full:
			return t.contradiction(n, p.first, rows[0])
		}
		p.said[rows[0].choice] = statement{n, rows}
	}
	if n.Full && listed < len(p.said) {
		i := slices.IndexFunc(p.firstEntries, func(e *entry) bool { return p.said[e.choice].by != n })
		return t.contradiction(p.first, n, p.firstEntries[i])
	}
	return nil
}

func (t *Table) saysTheSame(a, b *entry) bool {
	return a.period == b.period && a.deletes == b.deletes && t.haveSameValues(a, b)
}

func (t *Table) contradiction(n, peer *issue, e *entry) Faults {
	cause := fmt.Errorf("%s has the same date and differs for %s, and nothing tells which of them is the later; "+
		"remove one, or number them and put {number} in their pattern", peer.Name, t.describeChoice(e))
	return Faults{{n.path, e.line, cause}}
}
