package ber

import (
	"fmt"
	"strconv"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	// maxValues bounds the memory of a record, since two bytes can stand for many absent fields.
	maxValues = 1 << 20
	// listRoom is how many items are allocated at once, for many short lists to share.
	listRoom = 512
)

var errTooManyValues = fmt.Errorf("the record has more than the limit of %d fields and items", maxValues)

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
	d.records, d.values, d.pending = records, 0, d.pending[:0]
	if n.shape == choiceShape && !n.extensible && !n.accepts(e.tag) {
		return udr.Value{}, e.faultf("%s has no alternative with the tag %s", n.name, e.tag)
	}
	return d.expected(n, e)
}

func (e *element) faultf(format string, args ...any) error {
	return &fault{cause: fmt.Errorf(format, args...), found: e.whole, at: e.at}
}

// cursor steps through the elements within a constructed one.
type cursor struct {
	element
	rest string
}

// children returns a cursor before the first element within e.
func (e *element) children() cursor {
	return cursor{element{at: e.at + e.headerSize}, e.contents}
}

func (c *cursor) next() error {
	c.at += len(c.whole)
	if err := c.cut(c.rest); err != nil {
		return &fault{cause: err, found: c.rest, at: c.at}
	}
	c.rest = c.rest[len(c.whole):]
	return nil
}

// expected reads an element that must be of n, whatever its tag says.
func (d *valueDecoder) expected(n *node, e element) (udr.Value, error) {
	if e.tag != n.tag && n.shape != choiceShape && !n.accepts(e.tag) {
		return udr.Value{}, e.faultf("expected the tag %v of %s, not %s", spellTags(n), n.name, e.tag)
	}
	return d.value(n, e)
}

func spellTags(n *node) any {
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
	case !e.constructed:
		return udr.Value{}, e.faultf("expected a constructed element; if the equipment bends the type, override the field")
	case n.shape == structureShape:
		return d.structure(n, e)
	case n.shape == listShape:
		return d.list(n.inner, e)
	}
	inner := e.children()
	if e.contents != "" {
		if err := inner.next(); err != nil {
			return udr.Value{}, err
		}
	}
	if e.contents == "" || inner.rest != "" {
		return udr.Value{}, e.faultf("expected one element within the explicit tag %s", e.tag)
	}
	return d.expected(n.inner, inner.element)
}

func (d *valueDecoder) scalar(c *codec, e element) (v udr.Value, err error) {
	contents := e.contents
	if e.constructed && !c.anyForm {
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
	for child := e.children(); child.rest != ""; {
		if err := child.next(); err != nil {
			return udr.Value{}, err
		}
		i := n.find(child.tag, next)
		if i < 0 {
			if d.values++; d.values > maxValues {
				return udr.Value{}, e.faultf("%w", errTooManyValues)
			}
			unknown = append(unknown, udr.BytesValue(child.whole))
			continue
		}
		m := &n.members[i]
		if seen.has(i) {
			return udr.Value{}, within(m.name, child.faultf("the field comes twice"))
		}
		v, err := d.value(m.node, child.element)
		if err != nil {
			return v, within(m.name, err)
		}
		record.Put(i, v)
		seen.add(i)
		if next = i + 1; m.required {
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
	for child := e.children(); child.rest != ""; d.values++ {
		var v udr.Value
		err := child.next()
		if err == nil {
			v, err = d.expected(item, child.element)
		}
		if err != nil {
			return v, within(strconv.Itoa(len(d.pending)-start), err)
		}
		d.pending = append(d.pending, v)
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
