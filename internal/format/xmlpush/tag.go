package xmlpush

import (
	"fmt"
	"slices"
	"strings"
)

const xmlNamespace = "http://www.w3.org/XML/1998/namespace"

// binding is a declaration of a namespace. The empty prefix is the default.
type binding struct{ prefix, uri string }

// tagReader reads start tags, and knows the namespaces that are in force.
type tagReader struct {
	bindings []binding
	// attrs holds those of many elements.
	attrs []Attr
}

// tagScan is the result of reading a start tag.
type tagScan struct {
	size  int
	empty bool // it is also the end tag
	// flaw is a fault that leaves the tag's end clear.
	flaw error
}

// read fills in e from the start tag that text starts with, and brings its namespaces into force.
func (t *tagReader) read(text string, e *Element) (scan tagScan, err error) {
	e.tag = text[1 : 1+measureName(text[1:])]
	e.outerBindings = len(t.bindings)
	firstAttr := len(t.attrs)
	for at := 1 + len(e.tag); scan.size == 0; {
		next := skipSpace(text, at)
		switch rest := text[next:]; {
		case rest == "", rest == "/":
			return scan, errShort
		case rest[0] == '>':
			scan.size = next + 1
		case strings.HasPrefix(rest, "/>"):
			scan.size, scan.empty = next+2, true
		case len(t.attrs)-firstAttr == maxAttrs || len(t.bindings) == maxAttrs:
			return scan, fmt.Errorf("<%s> has more than the limit of %d attributes or namespaces", e.tag, maxAttrs)
		default:
			name, value, size, err := scanAttribute(rest)
			if err != nil {
				return scan, err
			}
			if size == 0 || next == at {
				return t.abandon(text, next, e)
			}
			if err := t.add(name, value); err != nil && scan.flaw == nil {
				scan.flaw = fmt.Errorf("@%s: %w", name, err)
			}
			at = next + size
		}
	}
	e.Attrs = slices.Clip(t.attrs[firstAttr:])
	unresolved := t.resolve(e)
	if scan.flaw == nil {
		scan.flaw = unresolved
	}
	return scan, nil
}

// abandon takes the next ">" for the end of a tag that is malformed from text[at].
func (t *tagReader) abandon(text string, at int, e *Element) (tagScan, error) {
	rest, _, closed := strings.Cut(text[at:], ">")
	if !closed {
		return tagScan{}, errShort
	}
	_ = t.resolve(e) // the flaw below comes first
	flaw := fmt.Errorf(`expected a space and name="value" but found %.40q`, rest)
	return tagScan{at + len(rest) + 1, strings.HasSuffix(rest, "/"), flaw}, nil
}

// scanAttribute returns a size of 0 if the attribute is malformed.
func scanAttribute(text string) (name, value string, size int, err error) {
	name = text[:measureName(text)]
	equals := skipSpace(text, len(name))
	if name == "" || equals < len(text) && text[equals] != '=' {
		return "", "", 0, nil
	}
	open := skipSpace(text, equals+1)
	if open >= len(text) {
		return "", "", 0, errShort
	}
	quote := text[open]
	if quote != '"' && quote != '\'' {
		return "", "", 0, nil
	}
	for end := open + 1; end < len(text); end++ {
		switch text[end] {
		case quote:
			return name, text[open+1 : end], end + 1, nil
		case '<':
			return "", "", 0, nil
		}
	}
	return "", "", 0, errShort
}

func (t *tagReader) add(written, raw string) error {
	value, err := unescape(normalizeValue(raw))
	switch name := splitName(written); {
	case written == "xmlns":
		t.bindings = append(t.bindings, binding{"", value})
	case name.Prefix == "xmlns":
		t.bindings = append(t.bindings, binding{name.Local, value})
	default:
		t.attrs = append(t.attrs, Attr{name, value})
	}
	return err
}

// resolve gives the names of e and its attributes their namespaces.
func (t *tagReader) resolve(e *Element) (err error) {
	e.Name = splitName(e.tag)
	if e.Space, err = t.lookup(e.Prefix); err != nil {
		return err
	}
	for i := range e.Attrs {
		attr := &e.Attrs[i]
		if attr.Prefix != "" {
			if attr.Space, err = t.lookup(attr.Prefix); err != nil {
				return err
			}
		}
		for _, earlier := range e.Attrs[:i] {
			if earlier.Local == attr.Local && earlier.Space == attr.Space {
				return fmt.Errorf("the attribute %s comes twice", attr.Name)
			}
		}
	}
	return nil
}

func (t *tagReader) lookup(prefix string) (string, error) {
	for _, b := range slices.Backward(t.bindings) {
		if b.prefix == prefix {
			return b.uri, nil
		}
	}
	switch prefix {
	case "":
		return "", nil
	case "xml":
		return xmlNamespace, nil
	}
	return "", fmt.Errorf("no xmlns:%s declares the prefix %q", prefix, prefix)
}

// leave takes the namespaces that e declared out of force.
func (t *tagReader) leave(e *Element) { t.bindings = t.bindings[:e.outerBindings] }
