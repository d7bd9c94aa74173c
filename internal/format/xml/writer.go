package xml

import (
	"bytes"
	stdxml "encoding/xml"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// writer fills in templates.
type writer struct {
	parsers []scalar.Parser
	scratch []byte
}

// appendOpening writes an element but for its end tag, and reports whether any field in it
// is present. space is the default namespace, before the call and after it.
func (w *writer) appendOpening(dst []byte, t *template, v udr.Value, space *string) (_ []byte, present bool, err error) {
	dst = append(append(dst, '<'), t.name.String()...)
	if t.name.Space != "" && t.name.Space != *space {
		*space = t.name.Space
		dst = append(appendEscaped(append(dst, ` xmlns="`...), []byte(*space)), '"')
	}
	for i, attr := range t.attrs {
		start, name := len(dst), *attr.attr
		if name.Space != "" {
			name.Prefix = fmt.Sprint("n", i)
			dst = append(appendEscaped(fmt.Appendf(dst, ` xmlns:%s="`, name.Prefix), []byte(name.Space)), '"')
		}
		if dst, err = w.appendText(append(append(append(dst, ' '), name.String()...), `="`...), &attr, v); err != nil {
			return dst, false, err
		}
		dst = append(dst, '"')
		if attr.of(v).IsAbsent() {
			dst = dst[:start]
		} else {
			present = true
		}
	}
	dst = append(dst, '>')
	if t.text != nil {
		if dst, err = w.appendText(dst, t.text, v); err != nil {
			return dst, false, err
		}
		present = present || !t.text.of(v).IsAbsent()
	}
	start := len(dst)
	for _, child := range t.children {
		if dst, err = w.appendChild(dst, child, v, *space); err != nil {
			return dst, false, err
		}
	}
	return dst, present || len(dst) > start, nil
}

// appendChild writes t as often as v calls for, which may be never.
func (w *writer) appendChild(dst []byte, t *template, v udr.Value, outerSpace string) (_ []byte, err error) {
	values := []udr.Value{v}
	if t.each != nil {
		values[0] = t.each.of(v)
		if values[0].IsAbsent() {
			return dst, t.each.checkAbsent()
		} else if t.each.isList() {
			values = values[0].List()
		}
	}
	for _, v := range values {
		space := outerSpace
		out, present, err := w.appendOpening(dst, t, v, &space)
		if err != nil {
			return dst, err
		}
		if present || t.each != nil {
			dst = appendEndTag(out, t)
		}
	}
	return dst, nil
}

func appendEndTag(dst []byte, t *template) []byte {
	return append(append(append(dst, "</"...), t.name.String()...), '>')
}

func (f *field) checkAbsent() error {
	if f.Optional {
		return nil
	}
	return fmt.Errorf("%s is absent, but the format requires it", f.Name)
}

func (w *writer) appendText(dst []byte, b *binding, from udr.Value) (_ []byte, err error) {
	v := b.of(from)
	if v.IsAbsent() {
		return dst, b.checkAbsent()
	}
	if w.scratch, err = w.parsers[b.layout].Append(w.scratch[:0], b.item, v); err != nil {
		return dst, fmt.Errorf("%s: %w", b.Name, err)
	}
	if !utf8.Valid(w.scratch) || bytes.ContainsFunc(w.scratch, isForbidden) {
		return dst, fmt.Errorf("%s: %s has bytes that XML cannot hold", b.Name, format.Quote(string(w.scratch)))
	}
	return appendEscaped(dst, w.scratch), nil
}

// isForbidden reports whether c is no Char of XML 1.0.
func isForbidden(c rune) bool {
	return c < ' ' && !strings.ContainsRune("\t\n\r", c) || c == 0xFFFE || c == 0xFFFF
}

func appendEscaped(dst, text []byte) []byte {
	out := bytes.NewBuffer(dst)
	_ = stdxml.EscapeText(out, text) // a buffer cannot fail
	return out.Bytes()
}
