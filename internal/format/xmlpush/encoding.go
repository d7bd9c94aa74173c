package xmlpush

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"

	"github.com/weir/weir/pkg/agent"
)

const (
	utf8Name      = "UTF-8"
	byteOrderMark = "\uFEFF"
)

// markedEncoding returns the encoding that a document's first bytes show, if any (XML 1.0, F.1).
func markedEncoding(start string) string {
	switch {
	case strings.HasPrefix(start, byteOrderMark):
		return utf8Name
	case strings.HasPrefix(start, "\xFF\xFE"), strings.HasPrefix(start, "<\x00"):
		return "UTF-16LE"
	case strings.HasPrefix(start, "\xFE\xFF"), strings.HasPrefix(start, "\x00<"):
		return "UTF-16BE"
	}
	return ""
}

var declarationPattern = regexp.MustCompile(`^<\?xml\s(?:[^>]*?\bencoding\s*=\s*["']([^"']*))?`)

// declaredEncoding returns the encoding that an instruction names, if that is an XML declaration.
func declaredEncoding(instruction string) (name string, isDeclaration bool) {
	match := declarationPattern.FindStringSubmatch(instruction)
	if match == nil {
		return "", false
	}
	return strings.ToUpper(match[1]), true
}

// decoded returns source, which is in the named encoding, as UTF-8.
func decoded(source agent.Stream, name string) (agent.Stream, error) {
	if slices.Contains([]string{"", utf8Name, "UTF8", "US-ASCII", "ASCII"}, name) {
		return source, nil
	}
	encoding, _ := ianaindex.IANA.Encoding(name) // an unknown name gives nil
	// Reading must be able to start at any tag, which it cannot after a shift code.
	if canonical, _ := ianaindex.IANA.Name(encoding); encoding == nil || strings.HasPrefix(canonical, "ISO-2022") || strings.HasPrefix(canonical, "HZ") {
		return nil, fmt.Errorf("cannot read the encoding %.40q; convert the file to UTF-8", name)
	}
	return &transcoder{Stream: source, decoder: encoding.NewDecoder()}, nil
}

// transcoder is a stream whose window is in UTF-8, and whose offsets are those of its source.
type transcoder struct {
	agent.Stream
	decoder transform.Transformer
	window  string
	covered int // the bytes of the source's window that window stands for
	scratch []byte
}

// widest is the most that a text grows or shrinks in being decoded.
const widest = 4

func (t *transcoder) Window() string { return t.window }

func (t *transcoder) Fill() error {
	for {
		rest := t.Stream.Window()[t.covered:]
		if text, size := t.decode(rest, widest*len(rest)); size > 0 {
			t.window, t.covered = t.window+string(text), t.covered+size
			return nil
		}
		if err := t.Stream.Fill(); errors.Is(err, io.EOF) && rest != "" {
			return errors.New("the file ends within a character")
		} else if err != nil {
			return err
		}
	}
}

// Advance decodes again, into room for n bytes, to learn how much of the source those are.
func (t *transcoder) Advance(n int) {
	source := t.Stream.Window()
	_, size := t.decode(source[:min(len(source), widest*(n+1))], n)
	t.Stream.Advance(size)
	t.window, t.covered = t.window[n:], t.covered-size
}

// decode converts as many whole characters as there are, and as fit in room.
func (t *transcoder) decode(source string, room int) (text []byte, size int) {
	t.scratch = slices.Grow(t.scratch[:0], room)[:room]
	written, size, _ := t.decoder.Transform(t.scratch, []byte(source), false) // fails only for want of either
	return t.scratch[:written], size
}
