package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/pkg/udr"
)

// checkExitCodes refuses 0044 beside 33. Numbers come in one form or the other, so
// one of the two would never match.
func checkExitCodes(entries []*entry, found *Faults) {
	withCode, code := firstCode(entries, hasExitCode)
	without, other := firstCode(entries, lacksExitCode)
	if withCode != nil && without != nil {
		found.add(withCode.line, mixedExitCodes(code, other, fmt.Sprint("on line ", without.line)))
	}
}

func hasExitCode(code string) bool { return strings.HasPrefix(code, "00") }

func lacksExitCode(code string) bool { return code >= "1" }

func mixedExitCodes(with, without, where string) error {
	return fmt.Errorf(
		"the prefix %q starts with 00, but %q %s does not; remove the 00, or set as_dialled: true if numbers are looked up as they were dialled",
		with, without, where)
}

// firstCode returns the first prefix or origin that fits, and its entry.
func firstCode(entries []*entry, fits func(string) bool) (*entry, string) {
	for _, e := range entries {
		if fits(e.prefix) {
			return e, e.prefix
		}
		if fits(e.origin) {
			return e, e.origin
		}
	}
	return nil, ""
}

// isInternational tells a deck of international prefixes from a table of extensions, IMSIs or
// product codes. Any one sign would fit some of those too, so it takes them all.
func (t *Table) isInternational(entries []*entry) bool {
	if len(entries) == 0 || !t.HasPrefix() {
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
	return kinds[phone.Country] > 0 && mostHaveACountry && fewAreZones && (lengthsVary || hasPrices(t.row))
}

func hasPrices(row *udr.Type) bool {
	return slices.ContainsFunc(row.Fields(), func(f udr.Field) bool { return f.Type.Kind() == udr.KindDecimal })
}
