package table

import "slices"

// lostRows finds what a cut takes from keys that keep some of their rows. A row that is only edited is no loss.
func (c *Census) lostRows(before *Census) loss {
	l := loss{what: "rows"}
	for chosen, was := range before.choices {
		l.of += was.rows
		lost := max(was.rows-c.choices[chosen].rows, 0)
		l.lost = append(l.lost, slices.Repeat([]string{chosen.key}, lost)...)
	}
	return l
}
