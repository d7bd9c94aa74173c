package sql

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/udr"
)

var (
	// numeral is any text that SQLite takes for a number.
	numeral = regexp.MustCompile(`^\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*$`)
	// plainNumber is a number as a database writes it.
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
)

func isPlainInt(text string) bool {
	return plainNumber.MatchString(text) && !strings.Contains(text, ".") && text != "-0"
}

// checkAffinity is for SQLite, which keeps what it does not take for a number.
func (c column) checkAffinity(kind udr.Kind, text string) error {
	switch {
	case c.floatBits == 0:
	case isExact(kind) && !survivesSQLite(text):
		return c.would("round %s", text)
	case kind == udr.KindString && numeral.MatchString(text) && !c.keepsDigits(text):
		return c.would("make a number of the text %q", text)
	}
	return nil
}

// keepsDigits reports whether a string comes back from a column of floats as it is, and not as 044 does.
func (c column) keepsDigits(text string) bool {
	if _, err := strconv.ParseInt(text, 10, 64); err != nil || !isPlainInt(text) {
		return false
	}
	return c.keepsInts || survivesFloat(text, c.floatBits)
}

func (c column) checkNumber(kind udr.Kind, text string) error {
	if kind == udr.KindString && !c.keepsText(text) {
		return c.would("make a number of the text %q", text)
	}
	if kind == udr.KindFloat { // it may have an exponent
		f, _ := strconv.ParseFloat(text, 64)
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	if placesOf(text) > c.places || c.floatBits > 0 && !survivesFloat(text, c.floatBits) {
		return c.would("round %s", text)
	}
	return nil
}

func (c column) keepsText(text string) bool {
	if c.floatBits > 0 || c.places <= 0 {
		return isPlainInt(text)
	}
	return plainNumber.MatchString(text)
}

// placesOf is negative for a whole number that ends in zeros, since a numeric(5,-2) keeps hundreds.
func placesOf(number string) int {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	if places := len(strings.TrimRight(fraction, "0")); places > 0 {
		return places
	}
	if whole == "0" {
		return math.MinInt
	}
	return len(strings.TrimRight(whole, "0")) - len(whole)
}

// survivesFloat reports whether the nearest float is written as a number with no exponent is.
func survivesFloat(number string, bits int) bool {
	f, err := strconv.ParseFloat(number, bits)
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return err == nil && strconv.FormatFloat(f, 'f', -1, bits) == number
}

// bits gives MySQL a number, since it would store the characters of a text, and PostgreSQL binary digits.
func (c column) bits(kind udr.Kind, text string) (any, error) {
	if kind == udr.KindString {
		if strings.Trim(text, "01") != "" {
			return nil, c.takesOnly("the digits 0 and 1", text)
		}
		return text, nil
	}
	n, err := strconv.ParseUint(text, 10, min(c.length, 64))
	switch {
	case err != nil:
		return nil, c.takesOnly(fmt.Sprintf("numbers of %d bits with no sign", c.length), text)
	case c.database == connect.MySQL:
		return n, nil
	}
	return fmt.Sprintf("%0*b", c.length, n), nil
}

// checkYear keeps MySQL from making 2026 of 26.
func (c column) checkYear(text string) error {
	if !isPlainInt(text) || len(text) != 4 || strings.HasPrefix(text, "-") {
		return c.takesOnly("years of four digits", text)
	}
	return nil
}
