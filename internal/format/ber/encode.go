package ber

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

// appendValue writes v as DER does: the shortest definite lengths, no defaults, and sets in order.
func appendValue(dst []byte, n *node, v udr.Value) (_ []byte, err error) {
	switch n.shape {
	case choiceShape:
		return appendChoice(dst, n, v.Record())
	case wholeShape:
		e, err := oneElement(v.Text())
		if err == nil && !n.accepts(e.tag) {
			err = fmt.Errorf("expected the tag %v of %s, not %s", formatTags(n), n.name, e.tag)
		}
		return append(dst, v.Text()...), err
	}
	dst = appendTag(dst, n.tag, n.shape != scalarShape)
	start := len(dst)
	switch n.shape {
	case wrapperShape:
		dst, err = appendValue(dst, n.inner, v)
	case structureShape:
		dst, _, err = appendMembers(dst, n, v.Record())
	case listShape:
		dst, err = appendItems(dst, n, v.List())
	default:
		if n.scalar.encode == nil {
			return dst, fmt.Errorf("how %s is written is not known; override the field, or give the module that defines it", n.name)
		}
		dst, err = n.scalar.encode(dst, v)
		if err == nil {
			err = n.limits.checkContents(dst[start:])
		}
	}
	if err == nil && n.unordered {
		err = sortElements(dst[start:], n.shape == structureShape)
	}
	return insertLength(dst, start), err
}

func oneElement(data string) (e element, err error) {
	if e, err = cutElement(data); err != nil || len(e.whole) != len(data) {
		return e, fmt.Errorf("expected the bytes of one whole element but found %s", format.QuoteBytes(data))
	}
	return e, nil
}

// fieldOf returns the named field, which is absent if the type of r has none.
func fieldOf(r *udr.Record, name string) udr.Value {
	if i, found := r.Type().Index(name); found {
		return r.At(i)
	}
	return udr.Value{}
}

// appendMembers also returns how many elements it wrote.
func appendMembers(dst []byte, n *node, r *udr.Record) (_ []byte, count int, err error) {
	unknown := fieldOf(r, unknownField).List()
	for _, m := range n.members {
		switch v := fieldOf(r, m.name); {
		case v.IsAbsent() && m.required && (len(unknown) == 0 || !m.mayBeUnknown()):
			err = errors.New("the field is absent, but the module requires it")
		case !v.IsAbsent() && !v.Equal(m.initial):
			dst, err = appendValue(dst, m.node, v)
			count++
		}
		if err != nil {
			return dst, 0, within(m.name, err)
		}
	}
	for _, kept := range unknown {
		e, err := oneElement(kept.Text())
		if err == nil && n.find(e.tag, len(n.members)) >= 0 {
			err = fmt.Errorf("the tag %s belongs to a field", e.tag)
		}
		if err != nil {
			return dst, 0, within(unknownField, err)
		}
		dst = append(dst, e.whole...)
	}
	return dst, count + len(unknown), nil
}

func appendChoice(dst []byte, n *node, r *udr.Record) ([]byte, error) {
	dst, count, err := appendMembers(dst, n, r)
	if err == nil && count != 1 {
		err = fmt.Errorf("%s is a choice, so one of its fields must be present, not %d", n.name, count)
	}
	return dst, err
}

func appendItems(dst []byte, list *node, items []udr.Value) (_ []byte, err error) {
	if err := list.limits.checkSize(len(items), "items"); err != nil {
		return dst, err
	}
	for i, v := range items {
		if dst, err = appendValue(dst, list.inner, v); err != nil {
			return dst, within(strconv.Itoa(i), err)
		}
	}
	return dst, nil
}

// sortElements orders the members of a SET by tag, and the items of a SET OF by their bytes.
func sortElements(contents []byte, byTag bool) error {
	var elements []element
	for rest := string(contents); rest != ""; {
		e, err := cutElement(rest)
		if err != nil {
			return err
		}
		elements, rest = append(elements, e), rest[len(e.whole):]
	}
	slices.SortStableFunc(elements, func(a, b element) int {
		if byTag {
			return cmp.Compare(a.tag, b.tag)
		}
		return strings.Compare(a.whole, b.whole)
	})
	for _, e := range elements {
		contents = contents[copy(contents, e.whole):]
	}
	return nil
}
