package standin

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// margin is how many bytes on either side decide whether a match is whole.
const margin = 8

// Text returns a text with the identifier replaced.
func (r *Replacer) Text(text string) string {
	if !r.isSpeltIn([]byte(text)) {
		return text
	}
	replaced := []byte(text)
	r.Bytes(replaced)
	return string(replaced)
}

// Bytes replaces the identifier in place, and reports whether it was there.
func (r *Replacer) Bytes(text []byte) bool { return r.between(text, 0, len(text), mayEscape) }

// Field is Bytes for the text of a value. A string has no escapes, and bytes are in hex, also within a list or a map.
func (r *Replacer) Field(kind udr.Kind, text []byte) (found bool) {
	if kind != udr.KindString {
		found = r.replaceSpelling(&r.inHex, text, 0, len(text), literal)
		return r.Bytes(text) || found
	}
	found = r.between(text, 0, len(text), literal)
	if r.Seen != nil && bytes.Contains(text, []byte(r.StandIn)) {
		r.Seen(string(text))
	}
	return found
}

// MayBeInField reports false only if Field has nothing to do with any text among some.
func (r *Replacer) MayBeInField(texts []byte) bool {
	return r.isSpeltIn(texts) || bytes.Contains(texts, r.inHex.value) || bytes.Contains(texts, []byte(r.StandIn))
}

// quoting says whether a text may have escapes such as \t, whose last sign is no part of the word after it.
type quoting bool

const literal, mayEscape quoting = false, true

var (
	endsInEscape = regexp.MustCompile(`(?:^|[^\\])\\(?:[abfnrtv]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4})$`)
	// endsInURLEscape finds that of a space or a punctuation mark.
	endsInURLEscape = regexp.MustCompile(`%(?:[02][[:xdigit:]]|[357][a-fA-F])$`)
)

// between replaces the matches that start in a part of a text.
func (r *Replacer) between(text []byte, from, to int, q quoting) (found bool) {
	for i := range r.spellings {
		found = r.replaceSpelling(&r.spellings[i], text, from, to, q) || found
	}
	return found
}

func (r *Replacer) replaceSpelling(s *spelling, text []byte, from, to int, q quoting) (found bool) {
	for at := from; at < to; at++ {
		next := bytes.Index(text[at:], s.value)
		at += next
		if next < 0 || at >= to {
			break
		}
		before := text[max(at-margin, 0):at]
		starts := !r.goesOn(s, text, at-s.width(), -1) || q == mayEscape && endsInEscape.Match(before) || endsInURLEscape.Match(before)
		if starts && !r.goesOn(s, text, at+len(s.value), 1) {
			copy(text[at:], s.standIn)
			found = true
		}
	}
	return found
}

// goesOn reports whether the sign beside a match makes it a part of a longer identifier, or of a decimal.
// A long number is in none by chance, but often in a name such as 447700900123.20260331.wav.
func (r *Replacer) goesOn(s *spelling, text []byte, at, direction int) bool {
	beside, beyond := s.signAt(text, at), s.signAt(text, at+direction*s.width())
	if !r.isDigits {
		return isDigit(beside) || isLetter(beside) || strings.IndexByte(".-_", beside) >= 0 && (isDigit(beyond) || isLetter(beyond))
	}
	return isDigit(beside) || r.IsShortNumber() && (isLetter(beside) || beside == '.' && isDigit(beyond))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// Found is how raw bytes have held the identifier.
type Found struct {
	AsText bool
	// Packed means two digits to a byte, as switches write numbers. Those have no sure end, and no room for a stand-in.
	Packed bool
}

// Any reports whether they have held it at all.
func (f Found) Any() bool { return f.AsText || f.Packed }

// Copy passes raw bytes on with the identifier replaced, and with zeros in the place of a packed one.
// If the source fails, all that came before has been passed on.
func (r *Replacer) Copy(to io.Writer, from io.Reader) (found Found, _ error) {
	packed := r.packedForms()
	longest := 0
	for _, s := range r.spellings {
		longest = max(longest, len(s.value))
	}
	window := make([]byte, 0, 2*longest+16<<10)
	// The first done bytes of the window have been passed on, and are only a margin.
	for done := 0; ; {
		read, readErr := from.Read(window[len(window):cap(window)])
		window = window[:len(window)+read]
		sure := max(len(window)-longest-margin, done)
		if readErr != nil {
			sure = len(window)
		}
		found.AsText = r.between(window, done, sure, mayEscape) || found.AsText
		for _, form := range packed {
			found.Packed = blank(window[done:], form) || found.Packed
		}
		if _, err := to.Write(window[done:sure]); err != nil {
			return found, err
		}
		if errors.Is(readErr, io.EOF) && errors.Unwrap(readErr) == nil {
			return found, nil
		} else if readErr != nil {
			return found, readErr
		}
		done = min(sure, margin)
		window = append(window[:0], window[sure-done:]...)
	}
}

// packedForms returns a long number as BCD and as TBCD. One that would be plain text is left out.
func (r *Replacer) packedForms() (forms [][]byte) {
	if !r.IsLongNumber() {
		return nil
	}
	var bcd, tbcd []byte
	for i := 0; i < len(r.value); i += 2 {
		first, second := r.value[i]-'0', byte(0xf)
		if i+1 < len(r.value) {
			second = r.value[i+1] - '0'
		}
		bcd = append(bcd, first<<4|second)
		tbcd = append(tbcd, second<<4|first)
	}
	for _, form := range [][]byte{bcd, tbcd} {
		if bytes.ContainsFunc(form, func(c rune) bool { return c < ' ' || c > '~' }) && bytes.Count(form, []byte{0}) < len(form)/2 {
			forms = append(forms, form)
		}
	}
	return forms
}

func blank(data, form []byte) (found bool) {
	for at := bytes.Index(data, form); at >= 0; at = bytes.Index(data, form) {
		clear(data[at:][:len(form)])
		data = data[at+len(form):]
		found = true
	}
	return found
}
