package table

import (
	"slices"

	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/pkg/udr"
)

// isInternational tells a deck of international prefixes from a table of extensions, IMSIs or
// product codes. Any one sign would fit some of those too, so it takes them all.
func isInternational(entries []*entry) bool {
	if entries[0].prefix == "" { // the table has no prefixes
		return false
	}
	var kinds [phone.Area + 1]int
	lengthsVary := false
	for _, e := range entries {
		kinds[phone.KindOf(e.prefix)]++
		lengthsVary = lengthsVary || len(e.prefix) != len(entries[0].prefix)
	}
	mostHaveACountry := 2*(kinds[phone.Country]+kinds[phone.Area]) > len(entries)
	fewAreZones := 10*kinds[phone.Zone] < len(entries)
	return kinds[phone.Country] > 0 && mostHaveACountry && fewAreZones && (lengthsVary || hasPrices(entries[0].row.Type()))
}

func hasPrices(row *udr.Type) bool {
	return slices.ContainsFunc(row.Fields(), func(f udr.Field) bool { return f.Type.Kind() == udr.KindDecimal })
}
