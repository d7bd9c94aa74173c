package asn1

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxNamedBit bounds the size of a default that is written with the names of bits.
const maxNamedBit = 1023

// follow returns the value that tokens are or refer to.
func (s *Schema) follow(tokens []token, sc *scope) []token {
	for range maxNesting {
		qualifier, rest := "", tokens
		if len(tokens) == 3 && tokens[1].text == "." {
			qualifier, rest = tokens[0].text, tokens[2:]
		}
		if len(rest) != 1 || !rest[0].isLower() {
			break
		}
		if given := sc.arguments[rest[0].text]; given != nil && len(given.tokens) > 0 {
			tokens, sc = given.tokens, given.scope
		} else if a, err := s.lookup(sc.module, qualifier, rest[0].text); err == nil {
			tokens, sc = a.value, &scope{module: a.module}
		} else {
			break
		}
	}
	return tokens
}

func (s *Schema) integer(tokens []token, sc *scope) (n int64, known bool) {
	var text strings.Builder
	for _, t := range s.follow(tokens, sc) {
		text.WriteString(t.text)
	}
	n, err := strconv.ParseInt(text.String(), 10, 64)
	return n, err == nil
}

// resolveNumbers gives an item that has no number the least that is free (X.680, 20).
func (s *Schema) resolveNumbers(written []numberSyntax, sc *scope) ([]NamedNumber, error) {
	numbers := make([]NamedNumber, len(written))
	inRoot := map[int64]bool{}
	for i, w := range written {
		numbers[i].Name = w.name
		if w.number == nil {
			continue
		}
		n, known := s.integer(w.number, sc)
		if !known {
			return nil, w.number[0].mistakef("the number of %s, %s, is not known", w.name, w.number[0])
		}
		numbers[i].Number, inRoot[n] = n, inRoot[n] || !w.addition
	}
	var next int64
	for i, w := range written {
		if w.number == nil {
			for inRoot[next] {
				next++
			}
			numbers[i].Number = next
		}
		if w.number == nil || w.addition {
			next = numbers[i].Number + 1
		}
	}
	return numbers, nil
}

func (b *Body) numberOf(name string) (int64, bool) {
	if i := slices.IndexFunc(b.Numbers, func(n NamedNumber) bool { return n.Name == name }); i >= 0 {
		return b.Numbers[i].Number, true
	}
	return 0, false
}

// value works out a value of type t, as [Component.Default] holds it.
func (s *Schema) value(t *Type, tokens []token, sc *scope) any {
	if _, named := t.numberOf(tokens[0].text); !named {
		tokens = s.follow(tokens, sc)
	}
	first := tokens[0].text
	switch t.Kind {
	case Boolean:
		if first == "TRUE" || first == "FALSE" {
			return first == "TRUE"
		}
	case Integer, Enumerated:
		if n, named := t.numberOf(first); named {
			return n
		}
		if n, known := s.integer(tokens, sc); known {
			return n
		}
	case CharacterString:
		if first[0] == '"' {
			return strings.ReplaceAll(first[1:len(first)-1], `""`, `"`)
		}
	case OctetString:
		if bits, known := quotedBits(first); known {
			return bits.Octets()
		}
	case BitString:
		if bits, known := quotedBits(first); known {
			return bits
		}
		if first == "{" {
			return namedBits(t, tokens[1:len(tokens)-1])
		}
	case SequenceOf, SetOf:
		if first == "{" && len(tokens) == 2 {
			return EmptyList{}
		}
	}
	return OtherValue{}
}

// quotedBits reads '0101'B or 'A5'H.
func quotedBits(text string) (Bits, bool) {
	digits, base, _ := strings.Cut(strings.TrimPrefix(text, "'"), "'")
	digits = strings.Join(strings.Fields(digits), "")
	if base != "H" {
		return Bits(digits), base == "B" && strings.Trim(digits, "01") == ""
	}
	octets, err := hex.DecodeString(digits + strings.Repeat("0", len(digits)%2))
	if err != nil {
		return "", false
	}
	var bits []byte
	for _, octet := range octets {
		bits = fmt.Appendf(bits, "%08b", octet)
	}
	return Bits(bits[:4*len(digits)]), true
}

func namedBits(t *Type, names []token) any {
	var bits []byte
	for _, name := range names {
		if name.text == "," {
			continue
		}
		n, named := t.numberOf(name.text)
		if !named || n < 0 || n > maxNamedBit {
			return OtherValue{}
		}
		for len(bits) <= int(n) {
			bits = append(bits, '0')
		}
		bits[n] = '1'
	}
	return Bits(bits)
}

// Octets packs the bits, filling the last octet with zeros.
func (b Bits) Octets() string {
	octets := make([]byte, (len(b)+7)/8)
	for i := range len(b) {
		octets[i/8] |= (b[i] - '0') << (7 - i%8)
	}
	return string(octets)
}
