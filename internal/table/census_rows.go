package table

import "slices"

// lostRows finds what a cut takes from keys that keep some of their rows. A row that is only edited is no loss.
func (c *Census) lostRows(before *Census) loss {
	l := loss{what: "rows"}
	for chosen, was := range before.choices {
		now := c.choices[chosen]
		had, has := was.rows, now.rows
		if c.hasSets { // of which the earlier may go, and a later may be smaller
			had, has = was.lastRows, now.lastRows
		}
		l.of += had
		if !c.hasSets || now.lastFrom == was.lastFrom {
			l.lost = append(l.lost, slices.Repeat([]string{chosen.key}, max(had-has, 0))...)
		}
	}
	return l
}
