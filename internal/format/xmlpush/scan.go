package xmlpush

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// errShort means that the text ends before what is being read does.
var errShort = errors.New("more text is needed")

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(text string, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

func isBlank(text string) bool { return skipSpace(text, 0) == len(text) }

// nameBytes allows every byte beyond ASCII, which is more than XML does but is never markup.
var nameBytes = func() (allowed [256]bool) {
	for c := range allowed {
		allowed[c] = c >= utf8.RuneSelf || 'a' <= c|0x20 && c|0x20 <= 'z' || strings.ContainsRune("0123456789_:.-", rune(c))
	}
	return allowed
}()

// measureName returns the length of the name that text starts with.
func measureName(text string) (size int) {
	if text == "" || text[0] < ':' { // a digit, a point or a hyphen starts no name
		return 0
	}
	for size < len(text) && nameBytes[text[size]] {
		size++
	}
	return size
}

// enclosed returns what stands between open, with which text starts, and closing.
func enclosed(text, open, closing string) (inside string, size int, err error) {
	inside, _, closed := strings.Cut(text[len(open):], closing)
	if !closed {
		return "", 0, errShort
	}
	return inside, len(open) + len(inside) + len(closing), nil
}

const (
	commentStart = "<!--"
	cdataStart   = "<![CDATA["
	doctypeStart = "<!DOCTYPE"
)

// markup is what a "<" starts.
type markup uint8

const (
	malformed markup = iota
	startTag
	endTag
	comment
	instruction
	cdata
	doctype
)

func classify(text string) (markup, error) {
	switch {
	case len(text) < 2:
		return malformed, errShort
	case text[1] == '/':
		return endTag, nil
	case text[1] == '?':
		return instruction, nil
	case measureName(text[1:2]) > 0:
		return startTag, nil
	}
	for kind, start := range []string{comment: commentStart, cdata: cdataStart, doctype: doctypeStart} {
		if start != "" && strings.HasPrefix(text, start) {
			return markup(kind), nil
		}
		if strings.HasPrefix(start, text) {
			return malformed, errShort
		}
	}
	return malformed, nil
}

// measureAside returns the size of a comment or a processing instruction.
func measureAside(text string, kind markup) (size int, err error) {
	if kind == comment {
		_, size, err = enclosed(text, commentStart, "-->")
	} else {
		_, size, err = enclosed(text, "<?", "?>")
	}
	return size, err
}

// scanEndTag returns no name if the tag is malformed.
func scanEndTag(text string) (name string, size int, err error) {
	name = text[2 : 2+measureName(text[2:])]
	switch end := skipSpace(text, 2+len(name)); {
	case end == len(text):
		return "", 0, errShort
	case text[end] != '>':
		return "", 2, nil
	default:
		return name, end + 1, nil
	}
}

// measureDoctype finds the end of a document type, whose declarations are never used.
func measureDoctype(text string) (int, error) {
	for at, open := 0, 0; at < len(text); {
		size := 1
		var err error
		switch rest := text[at:]; {
		case rest[0] == '"', rest[0] == '\'':
			_, size, err = enclosed(rest, rest[:1], rest[:1])
		case strings.HasPrefix(rest, commentStart):
			size, err = measureAside(rest, comment)
		case strings.HasPrefix(rest, "<?"):
			size, err = measureAside(rest, instruction)
		case rest[0] == '<':
			open++
		case rest[0] == '>':
			open--
		}
		at += size
		if err != nil || open == 0 {
			return at, err
		}
	}
	return 0, errShort
}

var (
	textLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	valueSpaces  = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ", "\t", " ")
	entities     = map[string]rune{"lt": '<', "gt": '>', "amp": '&', "apos": '\'', "quot": '"'}
)

// normalizeLineEnds gives every line end as LF (XML 1.0, 2.11).
func normalizeLineEnds(text string) string {
	if strings.IndexByte(text, '\r') < 0 {
		return text
	}
	return textLineEnds.Replace(text)
}

// normalizeValue turns each tab and line end in an attribute into a space (3.3.3).
func normalizeValue(text string) string {
	for i := range len(text) {
		if text[i] < ' ' {
			return valueSpaces.Replace(text)
		}
	}
	return text
}

// unescape replaces references. It knows only XML's own five entities, so it loads none.
func unescape(text string) (string, error) {
	if strings.IndexByte(text, '&') < 0 {
		return text, nil
	}
	var plain strings.Builder
	for {
		before, after, escaped := strings.Cut(text, "&")
		plain.WriteString(before)
		if !escaped {
			return plain.String(), nil
		}
		name, rest, closed := strings.Cut(after, ";")
		c := character(name)
		switch {
		case closed && c != 0:
			plain.WriteRune(c)
		case closed && name != "" && measureName(name) == len(name):
			return "", fmt.Errorf("the entity &%.40s; is not one of XML's own, and no others are loaded", name)
		default:
			return "", fmt.Errorf("expected a reference such as &amp; but found %.20q", "&"+after[:min(len(after), 80)])
		}
		text = rest
	}
}

// character returns what a reference stands for, or 0.
func character(reference string) rune {
	digits, numeric := strings.CutPrefix(reference, "#")
	if !numeric {
		return entities[reference]
	}
	base := 10
	if hex, isHex := strings.CutPrefix(digits, "x"); isHex {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(digits, base, 31)
	if err != nil || !utf8.ValidRune(rune(code)) {
		return 0
	}
	return rune(code)
}
