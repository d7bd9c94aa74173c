package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/pkg/udr"
)

// Limits far above any rate deck.
const (
	maxRange    = 10_000
	maxPrefixes = 5_000_000
)

var errNoPrefix = errors.New("the prefix is empty; fill it in, or remove the row")

// withThousands is what a spreadsheet can make of one prefix, though it looks like several.
var withThousands = regexp.MustCompile(`^\d{1,3}(,\d{3})+$`)

// parsePrefixes returns the prefixes in a cell: one, unless lists are allowed.
func (t *Table) parsePrefixes(text string) ([]string, error) {
	var items []string
	if separators := t.settings.PrefixSeparators; separators != "" {
		separators += "\r\n"
		items = strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(separators, c) })
	}
	if len(items) == 0 || withFraction.MatchString(text) {
		prefix, err := parsePrefix(text)
		return []string{prefix}, err
	}
	if withThousands.MatchString(text) {
		return nil, fmt.Errorf("%s may be one prefix with thousands separators; remove the commas, or put a space after each", format.Quote(text))
	}
	var prefixes []string
	for _, item := range items {
		more, err := parseItem(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, more...)
		if len(prefixes) > maxPrefixes {
			break
		}
	}
	if len(prefixes) == 0 {
		return nil, errNoPrefix
	}
	return prefixes, nil
}

// parseItem reads a prefix or a range of them, whose digits may stand in groups.
func parseItem(item string) ([]string, error) {
	if item == "" {
		return nil, nil
	}
	from, to, isRange := strings.Cut(strings.ReplaceAll(item, "–", "-"), "-")
	first, err := parseGrouped(from)
	if err != nil || !isRange {
		return []string{first}, err
	}
	last, err := parseGrouped(to)
	if err != nil {
		return nil, err
	}
	low, lowErr := strconv.ParseUint(first, 10, 63)
	high, highErr := strconv.ParseUint(last, 10, 63)
	switch {
	case lowErr != nil || highErr != nil || len(first) != len(last) || first[0] != last[0] || low > high:
		return nil, fmt.Errorf("%s is no range; write both ends in full, with the same length and first digit, and the lower first", format.Quote(item))
	case high-low >= maxRange:
		return nil, fmt.Errorf("%s spans more than the limit of %d prefixes; write shorter ones", format.Quote(item), maxRange)
	}
	var prefixes []string
	for n := low; n <= high; n++ {
		prefixes = append(prefixes, fmt.Sprintf("%0*d", len(first), n))
	}
	return prefixes, nil
}

func parseGrouped(text string) (string, error) {
	groups := strings.FieldsFunc(text, unicode.IsSpace)
	if len(groups) > 1 && len(groups[0]) > 2 && strings.HasPrefix(groups[1], groups[0][:2]) {
		return "", fmt.Errorf("%s may be one prefix or several; remove the spaces, or add a space to prefix_separators", format.Quote(text))
	}
	return parsePrefix(strings.Join(groups, ""))
}

// withFraction is what a spreadsheet can make of a prefix that it takes for a number.
var withFraction = regexp.MustCompile(`^\+?\d+[.,]0+$`)

// parsePrefix refuses whatever no number could start with, since the calls of
// such a row would be charged by a shorter prefix.
func parsePrefix(text string) (string, error) {
	switch prefix := strings.TrimPrefix(text, "+"); {
	case scalar.IsDigits(strings.TrimLeft(prefix, "*#")):
		return prefix, nil
	case text == "":
		return "", errNoPrefix
	case withFraction.MatchString(text):
		return "", fmt.Errorf("%s was saved as a number with a fraction; format the column as text, and write digits alone", format.Quote(text))
	}
	if err := scalar.CheckDigitsKept(text); err != nil {
		return "", err
	}
	return "", fmt.Errorf("%s is not a prefix; write digits with no wildcards, and set prefix_separators if a cell may hold spaces, lists or ranges", format.Quote(text))
}

// checkExitCodes refuses 0044 beside 33. Numbers come in one form or the other, so
// one of the two would never match.
func checkExitCodes(entries []*entry, found *Faults) {
	withCode := slices.IndexFunc(entries, func(e *entry) bool { return strings.HasPrefix(e.prefix, "00") })
	without := slices.IndexFunc(entries, func(e *entry) bool { return e.prefix >= "1" })
	if withCode >= 0 && without >= 0 {
		found.add(entries[withCode].line(), fmt.Errorf(
			"the prefix %q starts with 00, but %q on line %d does not; remove the 00, or set as_dialled: true if numbers are looked up as they were dialled",
			entries[withCode].prefix, entries[without].prefix, entries[without].line()))
	}
}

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
