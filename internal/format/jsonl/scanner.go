package jsonl

import (
	"encoding/json"
	"fmt"
	"iter"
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
	kind kind
	key  string // within an object
	text string // a string's value, or else the JSON as it was written
	size int    // of the tree that the node heads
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
	rest  string
	nodes tree
}

// scan returns the object on a line. The tree is valid until the next call.
func (s *scanner) scan(line string) (tree, error) {
	s.rest, s.nodes = line, s.nodes[:0]
	if s.peek() != '{' {
		return nil, s.expected("a whole JSON object on each line")
	}
	if err := s.value("", 0); err != nil {
		return nil, err
	}
	s.peek()
	if s.rest != "" {
		return nil, s.expected("the line to end after the object")
	}
	return s.nodes, nil
}

func (s *scanner) value(key string, depth int) (err error) {
	first := s.peek()
	at := len(s.nodes)
	start := s.rest
	s.nodes = append(s.nodes, node{})
	n := node{key: key}
	switch {
	case first == '"':
		n.kind = kindString
		n.text, err = s.string()
	case first == '{':
		n.kind, err = kindObject, s.members('}', depth+1)
	case first == '[':
		n.kind, err = kindList, s.members(']', depth+1)
	case first == '-' || isDigit(first):
		n.kind, err = kindNumber, s.number()
	case s.take("true"), s.take("false"):
		n.kind = kindBool
	case !s.take("null"):
		err = s.expected("a JSON value")
	}
	if n.kind != kindString {
		n.text = start[:len(start)-len(s.rest)]
	}
	n.size = len(s.nodes) - at
	s.nodes[at] = n
	return err
}

// members reads an object or a list, from its opening bracket to closing.
func (s *scanner) members(closing byte, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	s.rest = s.rest[1:]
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
		if s.takeSign(closing) {
			return nil
		}
		if !s.takeSign(',') {
			return s.expected(fmt.Sprintf(`"," or "%c"`, closing))
		}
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
	escaped := false
	for i := 1; i < len(s.rest) && s.rest[i] >= ' '; i++ {
		switch s.rest[i] {
		case '\\':
			i, escaped = i+1, true
		case '"':
			text, valid := s.rest[1:i], true
			if escaped {
				text, valid = unescape(text)
			}
			if !valid {
				return "", s.expected("a string with valid escapes")
			}
			s.rest = s.rest[i+1:]
			return text, nil
		}
	}
	return "", s.expected("a closed string with no control characters")
}

// unescape hands encoding/json only the runs that are UTF-8, since it would
// replace the other bytes.
func unescape(text string) (unescaped string, valid bool) {
	var whole strings.Builder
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
	start := s.rest
	s.take("-")
	valid := s.take("0") || s.digits()
	if s.take(".") {
		valid = s.digits() && valid
	}
	if s.take("e") || s.take("E") {
		_ = s.take("+") || s.take("-")
		valid = s.digits() && valid
	}
	if !valid || s.digits() {
		s.rest = start
		return s.expected("a JSON number")
	}
	return nil
}

func (s *scanner) digits() (found bool) {
	for s.rest != "" && isDigit(s.rest[0]) {
		s.rest, found = s.rest[1:], true
	}
	return found
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// peek passes over white space, and returns the next byte or 0.
func (s *scanner) peek() byte {
	for ; s.rest != ""; s.rest = s.rest[1:] {
		if c := s.rest[0]; !isSpace(c) {
			return c
		}
	}
	return 0
}

func (s *scanner) takeSign(sign byte) bool {
	if s.peek() != sign {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) take(word string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, word)
	return found
}

func (s *scanner) expected(what string) error {
	if s.rest == "" {
		return fmt.Errorf("expected %s but the line ends", what)
	}
	return fmt.Errorf("expected %s but found %s", what, format.Quote(s.rest))
}
