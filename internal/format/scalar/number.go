package scalar

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

const (
	safeDigits = 18 // so many digits always fit an int64
	mostDigits = 39 // more digits never fit a decimal

	// A float keeps floatDigits of any number, and is printed with up to printedFloatDigits.
	floatDigits, printedFloatDigits = 15, 17
	// spareDigits of those must lie beyond the places of a decimal, and be 0, to show that the rest is noise.
	spareDigits = 3
	// leastRounded keeps seven digits in a decimal's places.
	leastRounded = 1e-13
)

var (
	errTooLarge  = errors.New("is too large")
	errNotWhole  = errors.New("is not a whole number")
	errNotNumber = errors.New("is not a number")
)

// numeral is a number taken apart: ±whole.fraction × 10^exponent.
type numeral struct {
	negative        bool
	whole, fraction string
	exponent        int
}

func plainInt(text string) (n int64, plain bool) {
	if text == "" || len(text) > safeDigits {
		return 0, false
	}
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return n, true
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func scanNumeral(text string, mark byte) (n numeral, valid bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	n.whole, text = cutDigits(text)
	if text != "" && text[0] == mark {
		n.fraction, text = cutDigits(text[1:])
	}
	if text != "" && (text[0] == 'e' || text[0] == 'E') {
		exponent, err := strconv.ParseInt(text[1:], 10, 16)
		if err != nil {
			return n, false
		}
		n.exponent, text = int(exponent), ""
	}
	return n, text == "" && len(n.whole)+len(n.fraction) > 0
}

// ParseLiteral reads an int, a float or a decimal in a notation that no setting
// changes, such as JSON's.
func ParseLiteral(t *udr.Type, text string) (udr.Value, error) {
	if t.Kind() == udr.KindInt && IsDigits(text) {
		if n, err := strconv.Atoi(text); err == nil {
			return udr.IntValue(int64(n)), nil
		}
	}
	n, valid := scanNumeral(text, '.')
	if !valid {
		return udr.Value{}, explain(t, text, errNotNumber)
	}
	value, err := n.value(t, text)
	return value, explain(t, text, err)
}

// ParseExact is [ParseLiteral] for a decimal that was never a float, and so is never rounded.
func ParseExact(t *udr.Type, text string) (udr.Value, error) {
	n, valid := scanNumeral(text, '.')
	if !valid {
		return udr.Value{}, explain(t, text, errNotNumber)
	}
	value, err := n.exactDecimal(t)
	return value, explain(t, text, err)
}

// LiteralType returns the first of int, decimal and float that keeps every digit
// of a literal, or nil.
func LiteralType(text string) *udr.Type {
	n, valid := scanNumeral(text, '.')
	if !valid {
		return nil
	}
	if _, err := n.int(); err == nil && n.fraction == "" && n.exponent == 0 {
		return udr.IntType
	}
	if _, err := n.exactDecimal(udr.DecimalType); err == nil {
		return udr.DecimalType
	}
	f, err := strconv.ParseFloat(text, 64)
	shortest, _ := scanNumeral(strconv.FormatFloat(f, 'e', -1, 64), '.')
	if err == nil && shortest.significant() == n.significant() {
		return udr.FloatType
	}
	return nil
}

func (n numeral) significant() string { return strings.Trim(n.whole+n.fraction, "0") }

func (n numeral) value(t *udr.Type, text string) (udr.Value, error) {
	switch t.Kind() {
	case udr.KindInt:
		return n.int()
	case udr.KindDecimal:
		return n.decimal(t)
	}
	f, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		return udr.Value{}, errTooLarge
	}
	return udr.FloatValue(f), nil
}

func (n numeral) int() (udr.Value, error) {
	d, err := n.exact()
	if err != nil {
		return udr.Value{}, err
	}
	negative, high, low, _, fits := d.Trunc(0).ToHiLo()
	switch {
	case !d.Trunc(0).Equal(d):
		return udr.Value{}, errNotWhole
	case !fits || high != 0 || low > 1<<63 || low == 1<<63 && !negative:
		return udr.Value{}, errTooLarge
	case negative:
		low = -low
	}
	return udr.IntValue(int64(low)), nil
}

// decimal drops what a printed float has beyond the digits that it can vouch for, if t cannot hold that.
func (n numeral) decimal(t *udr.Type) (udr.Value, error) {
	value, err := n.exactDecimal(t)
	if err == nil {
		return value, nil
	}
	if digits := len(n.significant()); digits <= floatDigits || digits > printedFloatDigits {
		return value, err
	}
	f, _ := strconv.ParseFloat(fmt.Sprintf("%s.%se%d", n.whole, n.fraction, n.exponent), 64) // too large a one fails below
	scale, fixed := t.Scale()
	if fixed && f >= math.Pow10(floatDigits-spareDigits-scale) {
		return value, err
	}
	notations := []string{strconv.FormatFloat(f, 'e', floatDigits-1, 64)}
	if !fixed && f >= leastRounded {
		notations = append(notations, strconv.FormatFloat(f, 'f', udr.MaxScale, 64))
	}
	for _, text := range notations {
		rounded, valid := scanNumeral(text, '.')
		rounded.negative = n.negative
		if value, err := rounded.exactDecimal(t); valid && err == nil {
			return value, nil
		}
	}
	return value, err
}

// lacksDigits reports whether the exponent stands for some of the whole part.
func (n numeral) lacksDigits() bool { return n.exponent > len(n.fraction) }

func (n numeral) exactDecimal(t *udr.Type) (udr.Value, error) {
	d, err := n.exact()
	if err != nil {
		return udr.Value{}, err
	}
	value, err := udr.DecimalValue(d)
	if err != nil {
		return udr.Value{}, errTooLarge
	}
	if t.Check(value) != nil {
		return udr.Value{}, fmt.Errorf("has more decimal places than %s holds", t)
	}
	return value, nil
}

func (n numeral) exact() (udr.Decimal, error) {
	if n.exponent != 0 || len(n.whole)+len(n.fraction) > safeDigits {
		return n.exactByText()
	}
	coefficient, _ := plainInt(n.whole)
	for i := range len(n.fraction) {
		coefficient = coefficient*10 + int64(n.fraction[i]-'0')
	}
	if n.negative {
		coefficient = -coefficient
	}
	return udecimal.NewFromInt64(coefficient, uint8(len(n.fraction)))
}

// exactByText formats the number out in full, the only notation that udecimal reads.
func (n numeral) exactByText() (udr.Decimal, error) {
	padded := strings.TrimLeft(n.whole+n.fraction, "0")
	digits := strings.TrimRight(padded, "0")
	places := len(n.fraction) - n.exponent - (len(padded) - len(digits))
	switch {
	case digits == "":
		return udr.Decimal{}, nil
	case places > udr.MaxScale:
		return udr.Decimal{}, fmt.Errorf("has more than %d decimal places", udr.MaxScale)
	case len(digits)-places > mostDigits:
		return udr.Decimal{}, errTooLarge
	case places <= 0:
		digits += strings.Repeat("0", -places)
	default:
		digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits
		digits = digits[:len(digits)-places] + "." + digits[len(digits)-places:]
	}
	if n.negative {
		digits = "-" + digits
	}
	return udecimal.Parse(digits)
}

// IsDigits reports whether text is one or more digits and nothing else.
func IsDigits(text string) bool {
	digits, rest := cutDigits(text)
	return digits != "" && rest == ""
}

// CheckDigitsKept refuses an identifier, such as a phone number, that a spreadsheet
// has saved in the form 4.4E+11.
func CheckDigitsKept(text string) error {
	if len(text) < len("4E+11") || text[1]-'0' <= 9 || !strings.Contains(text, "+") {
		return nil
	}
	for _, mark := range []byte(".,") {
		if n, valid := scanNumeral(text, mark); valid && n.exponent > 0 {
			return fmt.Errorf("%s is in scientific notation, so it has lost digits; keep the column as text in a spreadsheet", format.Quote(text))
		}
	}
	return nil
}
