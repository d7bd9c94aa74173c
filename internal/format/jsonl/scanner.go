package jsonl

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/format"
)

// maxDepth is how deep objects and lists may nest.
const maxDepth = 64

var errTooDeep = fmt.Errorf("objects and lists nest deeper than the limit of %d", maxDepth)

type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindNumber
	kindString
	kindList
	kindObject
)

func (k kind) String() string {
	return [...]string{"null", "a bool", "a number", "a string", "a list", "an object"}[k]
}

type node struct {
	kind   kind
	origin origin
	key    string // within an object
	text   string // a string's value, or else the JSON as it was written
	size   int    // of the tree that the node heads
}

// tree is one JSON value: its node, and then the trees of its members.
type tree []node

func (t tree) members() iter.Seq[tree] {
	return func(yield func(tree) bool) {
		for i := 1; i < len(t); i += t[i].size {
			if !yield(t[i : i+t[i].size]) {
				return
			}
		}
	}
}

// scanner reads JSON as RFC 8259 has it. Unlike encoding/json, it allocates only
// to unescape, and keeps bytes that are not UTF-8.
type scanner struct {
	line string
	// at is how much of it has been read. Moving a string on would cost the garbage collector a write at each step.
	at    int
	nodes tree
}

// scan returns the object on a line. The tree is valid until the next call.
func (s *scanner) scan(line string) (tree, error) {
	s.line, s.at = line, 0
	s.nodes = s.nodes[:0]
	if s.peek() != '{' {
		return nil, s.expected("a whole JSON object on each line")
	}
	if err := s.value("", 0); err != nil {
		return nil, err
	}
	s.peek()
	if s.at < len(line) {
		return nil, s.expected("the line to end after the object")
	}
	return s.nodes, nil
}

func (s *scanner) value(key string, depth int) (err error) {
	first := s.peek()
	if first == '"' {
		text, err := s.string()
		s.nodes = append(s.nodes, node{kind: kindString, key: key, text: text, size: 1})
		return err
	}
	place, start := len(s.nodes), s.at
	s.nodes = append(s.nodes, node{key: key})
	kind := kindNull
	switch {
	case first == '{':
		kind, err = kindObject, s.members('}', depth+1)
	case first == '[':
		kind, err = kindList, s.members(']', depth+1)
	case first == '-' || isDigit(first):
		kind, err = kindNumber, s.number()
	case s.take("true"), s.take("false"):
		kind = kindBool
	case !s.take("null"):
		err = s.expected("a JSON value")
	}
	n := &s.nodes[place]
	n.kind, n.size = kind, len(s.nodes)-place
	n.text = s.line[start:s.at]
	return err
}

// members reads an object or a list, from its opening bracket to closing.
func (s *scanner) members(closing byte, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	s.at++
	if s.takeSign(closing) {
		return nil
	}
	for {
		var key string
		var err error
		if closing == '}' {
			if key, err = s.key(); err != nil {
				return err
			}
		}
		if err := s.value(key, depth); err != nil {
			return err
		}
		if s.takeSign(',') {
			continue
		}
		if s.takeSign(closing) {
			return nil
		}
		return s.expected(fmt.Sprintf(`"," or "%c"`, closing))
	}
}

func (s *scanner) key() (string, error) {
	if s.peek() != '"' {
		return "", s.expected("a key in double quotes")
	}
	key, err := s.string()
	if err == nil && !s.takeSign(':') {
		err = s.expected(`":"`)
	}
	return key, err
}

func (s *scanner) string() (string, error) {
	line, start := s.line, s.at+1
	end := plainUntil(line, start)
	escaped := false
	for end < len(line) && line[end] == '\\' {
		end, escaped = plainUntil(line, end+2), true
	}
	if end >= len(line) || line[end] != '"' {
		return "", s.expected("a closed string with no control characters")
	}
	text, valid := line[start:end], true
	if escaped {
		text, valid = unescape(text)
	}
	if !valid {
		return "", s.expected("a string with valid escapes")
	}
	s.at = end + 1
	return text, nil
}

// plainUntil returns the place of the first quote, backslash or control character from i on, or one past the text. It tests eight bytes at a time.
func plainUntil(text string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
		// With one bit flipped, a quote is just above the control characters.
		low, backslashes := word^ones*('"'^' '), word^ones*'\\'
		if found := ((low-ones*(' '+1))&^low | (backslashes-ones)&^backslashes) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

// unescape hands encoding/json only the runs that are UTF-8, since it would
// replace the other bytes.
func unescape(text string) (unescaped string, valid bool) {
	var whole strings.Builder
	whole.Grow(len(text))
	// Most escapes are of these three signs, which stand for themselves.
	for {
		plain, rest, found := strings.Cut(text, `\`)
		if !found {
			whole.WriteString(text)
			return whole.String(), true
		}
		if rest[0] != '"' && rest[0] != '\\' && rest[0] != '/' {
			break
		}
		whole.WriteString(plain)
		whole.WriteByte(rest[0])
		text = rest[1:]
	}
	for text != "" {
		end := validPrefix(text)
		var run string
		if json.Unmarshal([]byte(`"`+text[:end]+`"`), &run) != nil {
			return "", false
		}
		whole.WriteString(run)
		if end < len(text) {
			whole.WriteByte(text[end])
			end++
		}
		text = text[end:]
	}
	return whole.String(), true
}

func validPrefix(text string) int {
	for i, c := range text {
		if c == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return len(text)
}

func (s *scanner) number() error {
	start := s.at
	s.takeByte('-')
	valid := s.takeByte('0') || s.digits()
	if s.takeByte('.') {
		valid = s.digits() && valid
	}
	if s.takeByte('e') || s.takeByte('E') {
		_ = s.takeByte('+') || s.takeByte('-')
		valid = s.digits() && valid
	}
	if !valid || s.digits() {
		s.at = start
		return s.expected("a JSON number")
	}
	return nil
}

func (s *scanner) digits() (found bool) {
	start := s.at
	for s.at < len(s.line) && isDigit(s.line[s.at]) {
		s.at++
	}
	return s.at > start
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// peek passes over white space, and returns the next byte or 0.
func (s *scanner) peek() byte {
	for ; s.at < len(s.line); s.at++ {
		if c := s.line[s.at]; c > ' ' || !isSpace(c) {
			return c
		}
	}
	return 0
}

func (s *scanner) takeSign(sign byte) bool {
	if s.peek() != sign {
		return false
	}
	s.at++
	return true
}

func (s *scanner) takeByte(c byte) bool {
	if s.at == len(s.line) || s.line[s.at] != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) take(word string) bool {
	if !strings.HasPrefix(s.line[s.at:], word) {
		return false
	}
	s.at += len(word)
	return true
}

func (s *scanner) expected(what string) error {
	if s.at == len(s.line) {
		return fmt.Errorf("expected %s but the line ends", what)
	}
	return fmt.Errorf("expected %s but found %s", what, format.Quote(s.line[s.at:]))
}
