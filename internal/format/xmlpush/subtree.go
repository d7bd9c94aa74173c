package xmlpush

import (
	"errors"
	"fmt"
	"strings"
)

// builder parses one subtree at a time, into elements that it uses again for the next.
type builder struct {
	tagReader
	elements []*Element
	used     int

	text string // starts with the subtree
	at   int
	root *Element
	// open is the innermost element whose end is still to come, at depth.
	open  *Element
	depth int
	// flaw is the first fault that did not hide where the subtree ends.
	flaw *Error
}

// begin reads the start tag that text starts with.
func (b *builder) begin(text string, start Element, depth int) (*Element, error) {
	b.used, b.attrs = 0, b.attrs[:0]
	b.text = text
	b.at = 0
	b.open = start.Parent
	b.depth = depth
	b.flaw = nil
	b.root = b.newElement(start)
	return b.root, b.enter(b.root)
}

// finish reads the rest of the subtree.
func (b *builder) finish() (err error) {
	for b.open != b.root.Parent && err == nil {
		switch rest := b.text[b.at:]; {
		case rest == "":
			return errShort
		case rest[0] == '<':
			err = b.markup(rest)
		default:
			err = b.characters(rest)
		}
	}
	return err
}

func (b *builder) newElement(start Element) *Element {
	if b.used == len(b.elements) {
		b.elements = append(b.elements, new(Element))
	}
	e := b.elements[b.used]
	*e = start
	b.used++
	return e
}

func (b *builder) noteFlaw(e *Element, cause error) {
	if b.flaw == nil {
		line := b.root.line + int64(strings.Count(b.text[:b.at], "\n"))
		b.flaw = &Error{Line: line, Message: e.Path() + ": " + cause.Error()}
	}
}

func (b *builder) characters(rest string) error {
	size := strings.IndexByte(rest, '<')
	if size < 0 {
		return errShort
	}
	if raw := rest[:size]; b.open.first == nil || !isBlank(raw) {
		text, err := unescape(normalizeLineEnds(raw))
		if err != nil {
			b.noteFlaw(b.open, err)
		}
		b.open.addText(text)
	}
	b.at += size
	return nil
}

var errStrayBracket = errors.New(`a "<" starts no tag; in text it is written &lt;`)

func (b *builder) markup(rest string) error {
	kind, err := classify(rest)
	size := 1
	switch {
	case err != nil:
	case kind == startTag:
		child := b.newElement(Element{Parent: b.open, Offset: b.root.Offset, line: b.root.line, before: b.text[:b.at]})
		b.open.addChild(child)
		return b.enter(child)
	case kind == endTag:
		return b.endTag(rest)
	case kind == cdata:
		var text string
		text, size, err = enclosed(rest, cdataStart, "]]>")
		b.open.addText(normalizeLineEnds(text))
	case kind == comment, kind == instruction:
		size, err = measureAside(rest, kind)
	default:
		b.noteFlaw(b.open, errStrayBracket)
	}
	b.at += size
	return err
}

func (b *builder) enter(e *Element) error {
	scan, err := b.read(b.text[b.at:], e)
	switch {
	case err != nil:
		return err
	case b.depth == maxDepth:
		return fmt.Errorf("elements nest deeper than the limit of %d", maxDepth)
	case b.used+len(b.attrs) > maxNodes:
		return fmt.Errorf("<%s> holds more than the limit of %d elements and attributes", b.root.tag, maxNodes)
	case scan.flaw != nil:
		b.noteFlaw(e, scan.flaw)
	}
	b.at = b.at + scan.size
	b.open = e
	b.depth = b.depth + 1
	if scan.empty {
		b.close()
	}
	return nil
}

func (b *builder) close() {
	b.open.finishText()
	b.leave(b.open)
	b.open, b.depth = b.open.Parent, b.depth-1
}

// endTag goes on after a tag that does not match, unless that ends an element above the subtree.
func (b *builder) endTag(rest string) error {
	name, size, err := scanEndTag(rest)
	if err != nil {
		return err
	}
	ended, within := b.open, true
	for ended != nil && ended.tag != name {
		ended, within = ended.Parent, within && ended != b.root
	}
	if ended != nil && !within {
		return fmt.Errorf("<%s> is still open at </%s>", b.root.tag, name)
	}
	if ended != b.open {
		b.noteFlaw(b.open, fmt.Errorf("expected </%s> but found %.40q", b.open.tag, rest[:size]))
	}
	for ended != nil && b.open != ended.Parent {
		b.close()
	}
	b.at += size
	return nil
}
