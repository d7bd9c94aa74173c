// Package resend encodes the identity by which a sender's repeat of a record is known. A listener
// stamps it on the record's line of JSON, so that it goes wherever those bytes do, ECS included.
package resend

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/zeebo/xxh3"
)

// Meaning is that of a listener's keys.
const Meaning = "the identities of requests"

// Policy is what becomes of a record that has no identity.
type Policy uint8

// The policies.
const (
	// Unsaid leaves it to a keeper of duplicate keys, which the workflow must have.
	Unsaid Policy = iota
	// Harmless lets it through.
	Harmless
	// Identified sends it to ECS.
	Identified
)

// Typed is the settings of a listener that can hand over its lines as records.
type Typed interface {
	// RecordType returns its setting "type", or "" if it hands over the lines.
	RecordType() string
}

// Key is a fingerprint. The zero value is none.
type Key = [16]byte

// KeyOf returns the fingerprint of some parts. Ledgers hold these, so it must never change.
func KeyOf(parts ...string) Key {
	var encoded []byte
	for _, part := range parts {
		sum := xxh3.HashString128(part).Bytes()
		encoded = append(encoded, sum[:]...)
	}
	return xxh3.Hash128(encoded).Bytes()
}

// Identity is the same for a record and its repeats.
type Identity struct {
	Key Key
	// Content is set if the sender has chosen Key, and may have used it for another record too.
	Content Key
}

const (
	opening = `{"weir_id":"`
	// MaxStamp is the most bytes that [Read] looks at.
	MaxStamp = len(opening) + 4*len(Key{}) + 1
)

// String returns the digits that [Parse] reads.
func (id Identity) String() string {
	if id.Content == (Key{}) {
		return hex.EncodeToString(id.Key[:])
	}
	return hex.EncodeToString(append(id.Key[:], id.Content[:]...))
}

// Parse returns no identity for digits that encode none.
func Parse(digits string) (id Identity) {
	keys, err := hex.DecodeString(digits)
	if err == nil && (len(keys) == len(id.Key) || len(keys) == 2*len(id.Key)) {
		copy(id.Content[:], keys[copy(id.Key[:], keys):])
	}
	return id
}

// Append adds a JSON object to dst, with the identity as its first member if there is one.
func (id Identity) Append(dst, object []byte) []byte {
	if id.Key == (Key{}) {
		return append(dst, object...)
	}
	dst = append(dst, opening+id.String()+`"`...)
	if !bytes.HasPrefix(bytes.TrimSpace(object[1:]), []byte("}")) {
		dst = append(dst, ',')
	}
	return append(dst, object[1:]...)
}

// Read returns the identity of the line that text starts with.
func Read(text string) Identity {
	rest, stamped := strings.CutPrefix(text[:min(len(text), MaxStamp)], opening)
	if digits, _, ends := strings.Cut(rest, `"`); stamped && ends {
		return Parse(digits)
	}
	return Identity{}
}

// AppendBare adds lines to dst as they were before they got their identities.
func AppendBare(dst, lines []byte) []byte {
	for line := range bytes.Lines(lines) {
		if id := Read(string(line[:min(len(line), MaxStamp)])); id != (Identity{}) {
			dst = append(dst, '{')
			line = bytes.TrimPrefix(line[len(opening)+len(id.String())+1:], []byte(","))
		}
		dst = append(dst, line...)
	}
	return dst
}
