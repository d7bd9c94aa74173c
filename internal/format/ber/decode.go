package ber

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/weir/weir/internal/format/asn1"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	// maxValues bounds the memory of a record, since two bytes can stand for many absent fields.
	maxValues = 1 << 20
	// listRoom is how many items are allocated at once, for many short lists to share.
	listRoom = 512
)

var (
	errTooManyValues = fmt.Errorf("the record has more than the limit of %d fields and items", maxValues)
	errTwice         = errors.New("the field comes twice")
)

// valueDecoder turns elements that are in memory into values.
type valueDecoder struct {
	workspace
	records agent.Allocator
	values  int         // in the present record
	pending []udr.Value // the items of the lists that are being read
	room    []udr.Value // for lists that are complete
}

// decode reads a whole record, or a value that is carried into records.
func (d *valueDecoder) decode(n *node, e element, records agent.Allocator) (udr.Value, error) {
	d.records = records
	d.values = 0
	d.pending = d.pending[:0]
	if n.shape == choiceShape && !n.extensible && !n.accepts(e.tag) {
		return udr.Value{}, e.faultf("%s has no alternative with the tag %s", n.name, e.tag)
	}
	return d.expected(n, e)
}

// expected reads an element that must be of n, whatever its tag says.
func (d *valueDecoder) expected(n *node, e element) (udr.Value, error) {
	if e.tag != n.tag && n.shape != choiceShape && !n.accepts(e.tag) {
		return udr.Value{}, e.faultf("expected the tag %v of %s, not %s", formatTags(n), n.name, e.tag)
	}
	return d.value(n, e)
}

func formatTags(n *node) any {
	if len(n.starts) == 1 {
		return n.starts[0]
	}
	return n.starts
}

func (d *valueDecoder) value(n *node, e element) (udr.Value, error) {
	switch {
	case d.values > maxValues:
		return udr.Value{}, e.faultf("%w", errTooManyValues)
	case n.shape == scalarShape:
		return d.scalar(&n.scalar, e)
	case n.shape == choiceShape:
		return d.choice(n, e)
	case n.shape == wholeShape:
		return udr.BytesValue(e.whole), nil
	case !e.isConstructed():
		return udr.Value{}, e.faultf("expected a constructed element; if the equipment bends the type, override the field")
	case n.shape == structureShape:
		return d.structure(n, e)
	case n.shape == listShape:
		return d.list(n.inner, e)
	}
	return d.wrapped(n.inner, e)
}

func (d *valueDecoder) wrapped(n *node, e element) (udr.Value, error) {
	contents := e.contents()
	inner, err := cutElement(contents)
	if err != nil || len(inner.whole) != len(contents) {
		return udr.Value{}, e.faultf("expected one whole element within the explicit tag %s", e.tag)
	}
	v, err := d.expected(n, inner)
	if err != nil {
		return v, e.place(contents, err)
	}
	return v, nil
}

func (d *valueDecoder) scalar(c *codec, e element) (v udr.Value, err error) {
	contents := e.contents()
	if e.isConstructed() && !c.anyForm {
		contents, err = d.joinSegments(c.segment, contents)
	}
	if err == nil {
		v, err = c.decode(contents, &d.workspace)
	}
	if err != nil {
		return v, e.faultf("%w", err)
	}
	if v.Kind() == udr.KindList {
		d.values += len(v.List())
	}
	return v, nil
}

func (d *valueDecoder) newRecord(n *node) *udr.Record {
	d.values += len(n.members) + 1
	return d.records.New(n.typ)
}

func (d *valueDecoder) choice(n *node, e element) (udr.Value, error) {
	record := d.newRecord(n)
	i := n.find(e.tag, 0)
	if i < 0 {
		record.Put(len(n.members), udr.ListValue([]udr.Value{udr.BytesValue(e.whole)}))
		return udr.RecordValue(record), nil
	}
	v, err := d.value(n.members[i].node, e)
	if err != nil {
		return v, within(n.members[i].name, err)
	}
	record.Put(i, v)
	return udr.RecordValue(record), nil
}

// memberSet has a bit for each member of a structure.
type memberSet [maxMembers / 64]uint64

func (s *memberSet) has(i int) bool { return s[i/64]>>(i%64)&1 != 0 }
func (s *memberSet) add(i int)      { s[i/64] |= 1 << (i % 64) }

func (d *valueDecoder) structure(n *node, e element) (udr.Value, error) {
	record := d.newRecord(n)
	for _, i := range n.defaults {
		record.Put(i, n.members[i].initial)
	}
	var seen memberSet
	var unknown []udr.Value
	next, missing := 0, n.required
	var child element
	for rest := e.contents(); rest != ""; rest = rest[len(child.whole):] {
		var err error
		if child, err = cutElement(rest); err != nil {
			return udr.Value{}, e.place(rest, err)
		}
		i := n.find(child.tag, next)
		if i < 0 {
			d.values++
			if d.values > maxValues {
				return udr.Value{}, e.faultf("%w", errTooManyValues)
			}
			unknown = append(unknown, udr.BytesValue(child.whole))
			continue
		}
		m := &n.members[i]
		if seen.has(i) {
			return udr.Value{}, within(m.name, e.place(rest, errTwice))
		}
		v, err := d.value(m.node, child)
		if err != nil {
			return v, within(m.name, e.place(rest, err))
		}
		record.Put(i, v)
		seen.add(i)
		next = i + 1
		if m.required {
			missing--
		}
	}
	if unknown != nil {
		record.Put(len(n.members), udr.ListValue(unknown))
	}
	for i := 0; missing > 0 && i < len(n.members); i++ {
		if m := n.members[i]; m.required && !seen.has(i) && (unknown == nil || !m.mayBeUnknown()) {
			return udr.Value{}, within(m.name, e.faultf("the field is missing; if the equipment leaves it out, override it as OPTIONAL"))
		}
	}
	return udr.RecordValue(record), nil
}

func (d *valueDecoder) list(item *node, e element) (udr.Value, error) {
	start := len(d.pending)
	for rest := e.contents(); rest != ""; d.values++ {
		var v udr.Value
		child, err := cutElement(rest)
		if err == nil {
			v, err = d.expected(item, child)
		}
		if err != nil {
			return v, within(strconv.Itoa(len(d.pending)-start), e.place(rest, err))
		}
		d.pending, rest = append(d.pending, v), rest[len(child.whole):]
	}
	count := len(d.pending) - start
	if count > len(d.room) {
		d.room = make([]udr.Value, max(count, listRoom))
	}
	items := d.room[:count:count]
	copy(items, d.pending[start:])
	d.room, d.pending = d.room[count:], d.pending[:start]
	return udr.ListValue(items), nil
}

// maxSegmentDepth is how deep the segments of a string may nest. Encoders use one level.
const maxSegmentDepth = 16

// joinSegments returns the contents that a constructed string would have in one piece.
func (w *workspace) joinSegments(segment asn1.Tag, contents string) (string, error) {
	if segment == 0 {
		return "", errors.New("expected a primitive element; if the equipment bends the type, override the field")
	}
	joined := w.scratch
	if segment == bitSegment {
		joined = append(joined, 0)
	}
	joined, err := appendSegments(joined, segment, contents, maxSegmentDepth)
	return w.keep(joined), err
}

func appendSegments(joined []byte, segment asn1.Tag, contents string, depthLeft int) ([]byte, error) {
	for contents != "" {
		e, err := cutElement(contents)
		contents = contents[len(e.whole):]
		switch {
		case err != nil:
		case e.tag != segment:
			err = fmt.Errorf("a constructed string is made of %s, not %s; if the equipment bends the type, override the field", segment, e.tag)
		case e.isConstructed() && depthLeft == 1:
			err = fmt.Errorf("segments nest deeper than the limit of %d", maxSegmentDepth)
		case e.isConstructed():
			joined, err = appendSegments(joined, segment, e.contents(), depthLeft-1)
		case segment != bitSegment:
			joined = append(joined, e.contents()...)
		case joined[0] != 0:
			err = errors.New("only the last segment of a BIT STRING may have unused bits")
		default:
			if _, err = countBits(e.contents()); err == nil {
				joined = append(joined, e.contents()[1:]...)
				joined[0] = e.contents()[0]
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return joined, nil
}
