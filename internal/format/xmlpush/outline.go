package xmlpush

import (
	"errors"
	"slices"
	"strings"
)

// next consumes one wanted subtree, which it returns, or one piece of what lies round
// them. With errShort it consumes nothing.
func (r *Reader) next() (*Element, error) {
	text := r.text.Window()
	text = text[:min(len(text), maxSize)]
	switch {
	case !r.at.Begun:
		return nil, r.begin(text)
	case text == "":
		return nil, errShort
	case text[0] != '<':
		return nil, r.passText(text)
	}
	kind, err := classify(text)
	var size int
	switch {
	case err != nil:
	case kind == startTag:
		return r.startElement(text)
	case kind == endTag:
		return nil, r.endElement(text)
	case kind == comment, kind == instruction:
		size, err = measureAside(text, kind)
	case kind == doctype && r.parent == nil:
		size, err = measureDoctype(text)
	case kind == cdata && r.parent != nil:
		_, size, err = enclosed(text, cdataStart, "]]>")
	default:
		err = r.failf("expected a tag but found %.40q", text)
	}
	if err != nil {
		return nil, err
	}
	if kind == instruction && r.parent == nil {
		return nil, r.declare(text[:size])
	}
	r.advance(size)
	return nil, nil
}

func (r *Reader) begin(text string) (err error) {
	if len(text) < len(byteOrderMark) {
		return errShort
	}
	r.at.Encoding = markedEncoding(text)
	r.at.Begun, r.at.Marked = true, r.at.Encoding != ""
	r.text, err = decoded(r.source, r.at.Encoding)
	return err
}

// declare follows an XML declaration, unless a byte order mark has shown the encoding.
func (r *Reader) declare(instruction string) error {
	name, isDeclaration := declaredEncoding(instruction)
	if !isDeclaration || r.at.Marked {
		name = r.at.Encoding
	} else if strings.HasPrefix(name, "UTF-16") {
		return r.failf("the declaration says %.40s, but is not itself in that; correct it", name)
	}
	text, err := decoded(r.source, name)
	if err != nil {
		return r.failf("%v", err)
	}
	r.advance(len(instruction))
	r.text = text
	r.at.Encoding = name
	r.at.Declared = r.at.Declared || isDeclaration
	return nil
}

// passText checks text that nobody wants, since an entity in it could stand for records.
func (r *Reader) passText(text string) error {
	var size int
	switch {
	case isSpace(text[0]):
		size = skipSpace(text, 0)
	case strings.HasPrefix(text, byteOrderMark):
		size = len(byteOrderMark)
	case r.parent == nil && !strings.HasPrefix(byteOrderMark, text):
		return r.failf("expected XML, which starts with <, but found %.40q", text)
	default:
		size = strings.IndexByte(text, '<')
		if size < 0 {
			return errShort
		}
		if _, err := unescape(text[:size]); err != nil {
			return r.failf("%s: %v", r.parent.Path(), err)
		}
	}
	r.advance(size)
	return nil
}

func (r *Reader) startElement(text string) (*Element, error) {
	b := &r.builder
	root, err := b.begin(text, Element{Parent: r.parent, Offset: r.source.Offset(), line: r.at.Line}, len(r.at.Open))
	wanted := err == nil && slices.ContainsFunc(r.wanted, func(p Path) bool { return p.Selects(root) })
	if wanted {
		err = b.finish()
	}
	b.leave(root)
	switch {
	case errors.Is(err, errShort):
		return nil, err
	case err != nil:
		return nil, r.failf("%v", err)
	case !wanted && b.flaw != nil:
		return nil, b.flaw
	case b.open == root:
		if err := r.open(openTag{[]byte(text[:b.at]), root.Offset, root.line}); err != nil {
			return nil, err
		}
	}
	raw := r.source.Window()
	r.advance(b.at)
	r.at.Declared = false
	if !wanted {
		return nil, nil
	}
	r.raw = raw[:r.source.Offset()-root.Offset]
	return root, nil
}

// open makes a parent from a copy of its tag, so that it holds no window in memory.
func (r *Reader) open(tag openTag) error {
	size := len(tag.Text)
	for _, outer := range r.at.Open {
		size += len(outer.Text)
	}
	if size > maxSize {
		return r.failf("the tags that are open come to more than the limit of %d MiB", maxSize>>20)
	}
	e, text := &Element{Parent: r.parent, Offset: tag.Offset, line: tag.Line}, string(tag.Text)
	if !strings.HasPrefix(text, "<") {
		return errShort
	}
	if _, err := r.builder.read(text, e); err != nil {
		return err
	}
	e.Attrs = slices.Clone(e.Attrs)
	r.parent, r.at.Open = e, append(r.at.Open, tag)
	return nil
}

func (r *Reader) endElement(text string) error {
	name, size, err := scanEndTag(text)
	switch {
	case err != nil:
		return err
	case r.parent == nil:
		return r.failf("%.40q ends no element", text[:size])
	case name != r.parent.tag:
		return r.failf("expected </%s>, for line %d, but found %.40q", r.parent.tag, r.parent.line, text[:size])
	}
	r.builder.leave(r.parent)
	r.parent, r.at.Open = r.parent.Parent, r.at.Open[:len(r.at.Open)-1]
	r.advance(size)
	return nil
}
