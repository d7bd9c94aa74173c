package phone

import "math/bits"

const (
	// fewestDigits is what the shortest international numbers have, such as Niue's.
	fewestDigits = 7
	// enoughDigits is more than any extension or local number has, so no plan is asked about such a number.
	enoughDigits = 11
	// northAmerica has no area code that starts with 0 or 1.
	northAmerica = "1"
)

// International returns the digits of a number, if it has no letters and is long enough for the country that it starts with.
func International(number string) (digits string, is bool) {
	if len(number) >= enoughDigits && IsDigits(number) { // as most are
		return number, true
	}
	digits, _, _ = digitsOf(number)
	if len(digits) >= enoughDigits {
		return digits, true
	}
	plan, national := split(digits)
	if len(digits) < fewestDigits || plan != nil && len(national) < bits.TrailingZeros32(plan.lengths) {
		return "", false
	}
	return digits, true
}

// PrefixKind is what a prefix can be the start of.
type PrefixKind int

// The kinds of prefix.
const (
	// Service starts no international number: 999, 112, 0800 or *97.
	Service PrefixKind = iota
	// Zone is one or two digits that are no country code, such as 4.
	Zone
	// Country is a whole country code.
	Country
	// Area is a country code and more digits.
	Area
)

// KindOf returns the kind of a prefix, which is not empty.
func KindOf(prefix string) PrefixKind {
	plan, rest := split(prefix)
	switch {
	case plan != nil && rest == "":
		return Country
	case plan != nil && (plan.code != northAmerica || rest[0] >= '2'):
		return Area
	case len(prefix) <= 2 && prefix[0] >= '1':
		return Zone
	}
	return Service
}
