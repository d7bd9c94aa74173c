package sequence

// yearStep is what a year adds to a month that is written as 202603 or 2603.
const yearStep = 100

// recentMonths holds the numbers that may be months, by how many digits they have.
var recentMonths = map[int]Range{4: {2001, 3912}, 6: {199001, 209912}}

// nonMonths returns the numbers between December and January, if all that have come are months.
// A counter that only passes through such numbers has had others too.
func (s *Series) nonMonths() (between Set) {
	bounds, mayBe := recentMonths[s.Widest]
	if !mayBe {
		return nil
	}
	var months Set
	for january := bounds.Lo; january < bounds.Hi; january += yearStep {
		months = append(months, Range{january, january + 11})
	}
	for _, p := range s.Periods {
		if p.Seen.minus(months) != nil {
			return nil
		}
	}
	return months.holes()
}
