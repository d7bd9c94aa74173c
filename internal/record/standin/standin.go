// Package standin puts a stand-in in the place of an identifier: in text, records, JSON and raw
// bytes. It owns what counts as the whole identifier, and must not know where anything is kept.
package standin

import (
	"bytes"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Shorter values would be found in counts, codes and prefixes.
	minLength = 5
	minDigits = 6
	maxLength = 255
	// longNumber is how many digits are not met by chance, so that letters may touch them, as in tel447700900123.
	longNumber = 10
	// word starts a stand-in, as far as there is room for it beside minRandom signs.
	word      = "erased"
	minRandom = 4
)

var (
	digits = regexp.MustCompile(`^\d+$`)
	// measure matches an amount, a date, a time of day or a duration. A call's ID such as 1774603841.2 is none.
	measure = regexp.MustCompile(`^(-\d+|-?\d{1,8}\.\d+|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?|\d{4}-\d\d(-\d\d([T ][\d:.Z+-]*)?)?` +
		`|\d\d?/\d\d?/\d{2,4}( [\d:]+)?|\d\d?:\d\d(:\d\d(\.\d+)?)?|([\d.]+[hms])+)$`)
)

// Identifier returns a value as it is searched for, or why it is none. The error does not quote it.
func Identifier(value string) (string, error) {
	value = strings.TrimSpace(value)
	if rest, _ := strings.CutPrefix(value, "+"); digits.MatchString(rest) {
		value = rest
	}
	isOdd := func(c rune) bool { return !unicode.IsPrint(c) || strings.ContainsRune(`"\,;<>&`, c) }
	switch {
	case len(value) < minLength, digits.MatchString(value) && len(value) < minDigits:
		return "", fmt.Errorf("the value is too short to be an identifier, which has at least %d digits, or %d other signs", minDigits, minLength)
	case len(value) > maxLength || !utf8.ValidString(value) || strings.ContainsFunc(value, isOdd):
		return "", fmt.Errorf(`an identifier is one line of up to %d bytes, with none of " \ , ; < > &`, maxLength)
	case measure.MatchString(value):
		return "", errors.New("the value reads as an amount or a time, and those are never erased")
	}
	return value, nil
}

// Replacer replaces one identifier. It is for one goroutine.
type Replacer struct {
	// StandIn is as long as the identifier, so that offsets and widths stay.
	StandIn string
	// Identifying names the fields whose ints say who someone is. Any other int, and any of Amounts, may be a quantity and stays.
	Identifying, Amounts map[string]bool
	// Spared counts the ints that have stayed though they equal the identifier, by the name of their field.
	Spared map[string]int64
	// Seen, if set, is told of each string field that has the stand-in, be that new or from an interrupted erasure.
	Seen func(text string)

	value     []byte
	inHex     spelling
	spellings []spelling
	isDigits  bool
	// number is 0 unless the identifier can be an int, and address is not valid unless it is an IP address.
	number  int64
	address netip.Addr
}

// New takes what [Identifier] has returned. Without the salt, nothing leads from the stand-in back to it.
func New(identifier string, salt []byte) *Replacer {
	const signs = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	standIn, _ := hkdf.Key(sha256.New, []byte(identifier), salt, "", len(identifier)) // the length is within its limit
	for i, random := range standIn {
		standIn[i] = signs[int(random)%len(signs)]
	}
	copy(standIn[:len(standIn)-minRandom], word)

	r := &Replacer{StandIn: string(standIn), value: []byte(identifier), isDigits: digits.MatchString(identifier)}
	r.spellings = spellingsOf(identifier, r.StandIn)
	r.inHex = hexSpelling(identifier, r.StandIn)
	r.Identifying = map[string]bool{}
	r.Amounts = map[string]bool{}
	r.Spared = map[string]int64{}
	if n, err := strconv.ParseInt(identifier, 10, 64); err == nil && r.isDigits && len(strconv.FormatInt(n, 10)) >= minDigits {
		r.number = n
	}
	r.address, _ = netip.ParseAddr(identifier)
	return r
}

// numberOf returns what stands in an int field. It is below zero, where nobody's number is.
func numberOf(standIn string) int64 {
	const least = 100_000_000_000_000
	sum := sha256.Sum256([]byte(standIn))
	return -least - int64(binary.BigEndian.Uint64(sum[:])%(8*least))
}

// addressOf returns what stands in an ip field. It is in 100::/64, which leads nowhere.
func addressOf(standIn string) netip.Addr {
	address := [16]byte{0: 1}
	binary.BigEndian.PutUint64(address[8:], uint64(-numberOf(standIn)))
	return netip.AddrFrom16(address)
}

// Identifier returns the one that is replaced.
func (r *Replacer) Identifier() string { return string(r.value) }

// IsLongNumber reports whether the identifier has so many digits that a quantity hardly equals it by chance.
func (r *Replacer) IsLongNumber() bool { return r.isDigits && len(r.value) >= longNumber }

// IsShortNumber reports whether it is any other number.
func (r *Replacer) IsShortNumber() bool { return r.isDigits && !r.IsLongNumber() }

// Number returns what an int becomes in the field with a dotted name.
func (r *Replacer) Number(path string, n int64) int64 {
	if !r.isNumber(n) {
		return n
	}
	names := strings.Split(path, ".")
	own := names[len(names)-1]
	if r.Amounts[own] || !slices.ContainsFunc(names, func(name string) bool { return r.Identifying[name] }) {
		r.Spared[own]++
		return n
	}
	return numberOf(r.StandIn)
}

func (r *Replacer) isNumber(n int64) bool { return n != 0 && n == r.number }

// MayBeIn reports false only if no text, int or address in some encoded records is the identifier.
func (r *Replacer) MayBeIn(data []byte) bool {
	return r.isSpeltIn(data) ||
		r.number != 0 && bytes.Contains(data, binary.AppendVarint(nil, r.number)) ||
		r.address.IsValid() && bytes.Contains(data, r.address.AsSlice())
}
