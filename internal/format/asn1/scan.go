package asn1

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/pkg/agent"
)

// token is a word, a number, a quoted value or a sign. Its text is empty at the end.
type token struct {
	text         string
	file         string
	line, column int
}

func (t token) mistakef(format string, args ...any) *agent.Mistake {
	return &agent.Mistake{File: t.file, Line: t.line, Column: t.column, Message: fmt.Sprintf(format, args...)}
}

func (t token) String() string {
	if t.text == "" {
		return "the end"
	}
	return fmt.Sprintf("%.40q", t.text)
}

func (t token) startsWithin(low, high byte) bool {
	return t.text != "" && low <= t.text[0] && t.text[0] <= high
}

// isUpper reports whether t can name a type, a class or a module.
func (t token) isUpper() bool { return t.startsWithin('A', 'Z') }

// isLower reports whether t can name a value or a component.
func (t token) isLower() bool { return t.startsWithin('a', 'z') }

func (t token) isWord() bool { return t.isUpper() || t.isLower() }

// scan splits text into tokens, and closes them with the empty one.
func scan(file, text string) ([]token, error) {
	var tokens []token
	at := token{file: file, line: 1, column: 1}
	for text != "" {
		size, meaningful := measure(text)
		if size < 0 {
			return nil, at.mistakef("the comment or quoted value that starts here never ends")
		}
		at.text, text = text[:size], text[size:]
		if meaningful {
			tokens = append(tokens, at)
		}
		lastLine := at.text
		if end := strings.LastIndexByte(lastLine, '\n'); end >= 0 {
			at.line = at.line + strings.Count(lastLine, "\n")
			at.column = 1
			lastLine = lastLine[end+1:]
		}
		at.column += utf8.RuneCountInString(lastLine)
	}
	at.text = ""
	return append(tokens, at), nil
}

// measure returns the size of the token, space or comment that text starts with,
// or -1 if it has no end.
func measure(text string) (size int, meaningful bool) {
	first, size := utf8.DecodeRuneInString(text)
	switch {
	// Modules are cut from word processors' documents, with their no-break spaces.
	case unicode.IsSpace(first), first == '\uFEFF', text[0] == 0xA0:
		return size, false
	case strings.HasPrefix(text, "--"):
		return measureLineComment(text), false
	case strings.HasPrefix(text, "/*"):
		return measureBlockComment(text), false
	case strings.HasPrefix(text, "::="), strings.HasPrefix(text, "..."):
		return 3, true
	case first == '"', first == '\'':
		return measureQuoted(text), true
	case isWordByte(text[0]), first == '&', first == '-':
		for size < len(text) && (isWordByte(text[size]) || text[size] == '-' && size+1 < len(text) && isWordByte(text[size+1])) {
			size++
		}
	}
	return size, true
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

// measureLineComment takes a run of hyphens as one pair, since people rule lines with them.
func measureLineComment(text string) int {
	rest := strings.TrimLeft(text, "-")
	for ; rest != "" && rest[0] != '\n' && rest[0] != '\r'; rest = rest[1:] {
		if strings.HasPrefix(rest, "--") {
			return len(text) - len(strings.TrimLeft(rest, "-"))
		}
	}
	return len(text) - len(rest)
}

func measureBlockComment(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			depth, i = depth-1, i+1
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// measureQuoted measures "text", in which a quote is doubled, '0101'B or 'A5'H.
func measureQuoted(text string) int {
	quote := text[0]
	for i := 1; i < len(text); i++ {
		switch next := text[i+1:]; {
		case text[i] != quote:
		case quote == '"' && strings.HasPrefix(next, `"`):
			i++
		case quote == '\'' && next != "" && isWordByte(next[0]):
			return i + 2
		default:
			return i + 1
		}
	}
	return -1
}
