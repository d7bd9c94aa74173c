package standin

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// spelling is one way to write the identifier, with a stand-in that is just as long.
type spelling struct {
	value, standIn []byte
	// order is nil unless it is in UTF-16.
	order binary.ByteOrder
	isHex bool
}

// spellingsOf returns an identifier as it is, with the escapes of JSON, and in UTF-16.
func spellingsOf(identifier, standIn string) (all []spelling) {
	texts := []string{identifier}
	for _, unit := range []string{`\u%04x`, `\u%04X`} {
		texts = append(texts, escape(identifier, unit))
	}
	for _, text := range texts {
		texts = append(texts, strings.ReplaceAll(text, "/", `\/`))
	}
	for _, text := range texts { // as a message quotes it
		texts = append(texts, strings.ReplaceAll(text, `\`, `\\`))
	}
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		padded := standIn + strings.Repeat("_", len(text)-len(standIn))
		all = append(all, spelling{value: []byte(text), standIn: []byte(padded)})
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		value := inUTF16(identifier, order)
		all = append(all, spelling{value: value, standIn: inUTF16(standIn, order)[:len(value)], order: order})
	}
	return all
}

func hexSpelling(identifier, standIn string) spelling {
	return spelling{value: hex.AppendEncode(nil, []byte(identifier)), standIn: hex.AppendEncode(nil, []byte(standIn)), isHex: true}
}

// escape writes all but ASCII by a format for each unit of UTF-16.
func escape(text, format string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, format, unit)
		}
	}
	return string(escaped)
}

func inUTF16(text string, order binary.ByteOrder) []byte {
	encoded, _ := binary.Append(nil, order, utf16.Encode([]rune(text))) // units have a fixed size
	return encoded
}

// width returns how many bytes a sign of ASCII takes.
func (s *spelling) width() int {
	if s.order == nil && !s.isHex {
		return 1
	}
	return 2
}

// signAt returns the sign that starts at a place, or what is no letter or digit if that is not ASCII.
func (s *spelling) signAt(text []byte, at int) byte {
	switch {
	case at < 0 || at+s.width() > len(text):
		return 0
	case s.isHex:
		var sign [1]byte
		_, _ = hex.Decode(sign[:], text[at:at+2]) // what is no hex leaves a 0
		return sign[0]
	case s.order == nil:
		return text[at]
	}
	return byte(min(s.order.Uint16(text[at:]), utf8.RuneSelf))
}

// isSpeltIn reports whether some bytes hold the identifier, whole or not.
func (r *Replacer) isSpeltIn(data []byte) bool {
	return slices.ContainsFunc(r.spellings, func(s spelling) bool { return bytes.Contains(data, s.value) })
}
