package batch

import (
	"maps"
	"slices"

	"github.com/weir/weir/pkg/udr"
)

// Amounts is the sums of a workflow's amounts in what a batch has delivered of one source and one day of use.
type Amounts struct {
	Source string `json:"source"`
	// Day is a date in UTC, or empty for records that have no time.
	Day string `json:"day,omitempty"`
	// Records is net of reversals, and counts a record once however many outputs have it.
	Records int64 `json:"records"`
	// Sums holds a duration in seconds.
	Sums map[string]udr.Decimal `json:"sums,omitempty"`
}

// AddAmounts returns a list that has further sums too. It changes neither.
func AddAmounts(all []Amounts, more ...Amounts) []Amounts {
	all = slices.Clone(all)
	known := map[[2]string]int{}
	for i, each := range all {
		known[[2]string{each.Source, each.Day}] = i
	}
	for _, each := range more {
		i, isKnown := known[[2]string{each.Source, each.Day}]
		if !isKnown {
			known[[2]string{each.Source, each.Day}] = len(all)
			all = append(all, each)
			continue
		}
		all[i].Records += each.Records
		all[i].Sums = AddSums(maps.Clone(all[i].Sums), each.Sums)
	}
	return all
}

// AddSums adds terms to the sums of the same names, and returns those.
func AddSums(sums, terms map[string]udr.Decimal) map[string]udr.Decimal {
	if sums == nil && len(terms) > 0 {
		sums = map[string]udr.Decimal{}
	}
	for name, term := range terms {
		sums[name] = sums[name].Add(term)
	}
	return sums
}

// Negated returns an amount with the other sign, and any other value as it is.
func Negated(v udr.Value) udr.Value {
	switch v.Kind() {
	case udr.KindInt:
		return udr.IntValue(-v.Int())
	case udr.KindDuration:
		return udr.DurationValue(-v.Duration())
	case udr.KindDecimal:
		if !v.Decimal().IsZero() {
			v, _ = udr.DecimalValue(v.Decimal().Neg()) // it has the same digits
		}
	}
	return v
}
