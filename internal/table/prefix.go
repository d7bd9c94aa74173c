package table

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
)

// Limits far above any rate deck.
const (
	maxRange    = 10_000
	maxPrefixes = 5_000_000
)

var errNoPrefix = errors.New("the prefix is empty; fill it in, or remove the row")

// withThousands is what a spreadsheet can make of one prefix, though it looks like several.
var withThousands = regexp.MustCompile(`^\d{1,3}(,\d{3})+$`)

// What prefix_dash can say of 447400-09.
const (
	dashIsRange = "range"
	dashJoins   = "join"
)

func (t *Table) allowsLists() bool {
	return t.settings.PrefixSeparators != "" || t.settings.PrefixDash != ""
}

// parsePrefixes returns the prefixes in a cell: one, unless lists are allowed.
func (t *Table) parsePrefixes(text string) ([]string, error) { return t.parseList(text, t.parseItem) }

// parseOrigins takes an empty cell for any origin.
func (t *Table) parseOrigins(text string) ([]string, error) {
	if text == "" {
		return noCode, nil
	}
	return t.parsePrefixes(text)
}

func parseCountryCode(text string) ([]string, error) {
	code, err := parsePrefix(text)
	if err != nil && text != "" {
		err = fmt.Errorf("%s is not one country code; write its digits alone", format.Quote(text))
	}
	return []string{code}, err
}

// parseAreaCodes takes an empty cell for the whole country.
func (t *Table) parseAreaCodes(text string) ([]string, error) {
	if text == "" {
		return noCode, nil
	}
	if strings.ContainsAny(text, "+*#") {
		return nil, fmt.Errorf("%s is not an area code; write the digits that follow the country code", format.Quote(text))
	}
	return t.parseList(text, t.parseAreaItem)
}

func (t *Table) parseList(text string, parseItem func(string) ([]string, error)) ([]string, error) {
	var items []string
	if t.allowsLists() {
		separators := t.settings.PrefixSeparators + "\r\n"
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
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		more, err := parseItem(strings.ReplaceAll(item, "–", "-"))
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
func (t *Table) parseItem(item string) ([]string, error) {
	parts, err := parseParts(item)
	if err != nil || len(parts) == 1 {
		return parts, err
	}
	return t.parseDashed(item, parts, len(parts[0]) == len(parts[1]) && parts[0][0] == parts[1][0])
}

// parseAreaItem is parseItem for digits that follow a country code. They are too few to
// show whether a space divides them, and the ends of a range need not start alike.
func (t *Table) parseAreaItem(item string) ([]string, error) {
	for part := range strings.SplitSeq(item, "-") {
		if len(strings.Fields(part)) > 1 {
			return nil, mayBeSeveral(item)
		}
	}
	parts, err := parseParts(item)
	if err != nil || len(parts) == 1 {
		return parts, err
	}
	return t.parseDashed(item, parts, len(parts[0]) == len(parts[1]))
}

// parseParts returns the digits between the dashes of an item.
func parseParts(item string) (parts []string, _ error) {
	if err := scalar.CheckDigitsKept(item); err != nil {
		return nil, err
	}
	for part := range strings.SplitSeq(item, "-") {
		digits, err := parseGrouped(part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, digits)
	}
	return parts, nil
}

// parseDashed reads an item of several parts. inFull means that the first two look like the ends of a range.
func (t *Table) parseDashed(item string, parts []string, inFull bool) ([]string, error) {
	first, last := parts[0], parts[1]
	isPair := len(parts) == 2
	switch dash := t.settings.PrefixDash; {
	case dash == dashJoins && isPair && inFull:
		return nil, fmt.Errorf("%s looks like a range, but prefix_dash is join; remove the dash, or list the prefixes", format.Quote(item))
	case dash == dashJoins:
		prefix, err := parsePrefix(strings.Join(parts, ""))
		return []string{prefix}, err
	case isPair && inFull:
		return expandRange(item, first, last)
	case dash == dashIsRange && isPair && len(last) < len(first):
		return expandRange(item, first, first[:len(first)-len(last)]+last)
	case dash == "":
		return nil, fmt.Errorf("%w; or say what the dash means, with prefix_dash: range or join", noRange(item))
	}
	return nil, noRange(item)
}

func noRange(item string) error {
	return fmt.Errorf("%s is no range; write both ends in full, with the same length and first digit, and the lower first", format.Quote(item))
}

func expandRange(item, first, last string) ([]string, error) {
	low, lowErr := strconv.ParseUint(first, 10, 63)
	high, highErr := strconv.ParseUint(last, 10, 63)
	switch {
	case lowErr != nil || highErr != nil || low > high:
		return nil, noRange(item)
	case high-low >= maxRange:
		return nil, fmt.Errorf("%s spans more than the limit of %d prefixes; write shorter ones", format.Quote(item), maxRange)
	}
	var prefixes []string
	for n := low; n <= high; n++ {
		prefixes = append(prefixes, fmt.Sprintf("%0*d", len(first), n))
	}
	return prefixes, nil
}

func mayBeSeveral(text string) error {
	return fmt.Errorf("%s may be one prefix or several; remove the spaces, or add a space to prefix_separators", format.Quote(text))
}

func parseGrouped(text string) (string, error) {
	groups := strings.FieldsFunc(text, unicode.IsSpace)
	if len(groups) > 1 && len(groups[0]) > 2 && strings.HasPrefix(groups[1], groups[0][:2]) {
		return "", mayBeSeveral(text)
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
	return "", fmt.Errorf("%s is not a prefix; write digits with no wildcards, and set prefix_separators if a cell may hold spaces, lists or ranges, or prefix_dash for one such as 447400-09", format.Quote(text))
}
