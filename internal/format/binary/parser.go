package binary

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/udr"
)

// span is the bytes that are left of a record, or of a part of one.
type span struct {
	data string
	bit  int // how much of the first byte has been read
	// open means that the record may go on beyond data.
	open bool
}

// errMore means that an open span has run out.
var errMore = errors.New("the record goes on")

func (s *span) take(n int) (string, error) {
	switch {
	case n <= len(s.data):
		taken := s.data[:n]
		s.data = s.data[n:]
		return taken, nil
	case s.open && n <= maxRecord:
		return "", errMore
	case s.open:
		return "", fmt.Errorf("%d bytes are more than the limit of %d MiB for a record", n, maxRecord>>20)
	}
	return "", fmt.Errorf("expected %d bytes but found %s", n, format.QuoteBytes(s.data))
}

// takeBits returns n bits as a number in whole bytes, with the highest first.
func (s *span) takeBits(n int) (string, error) {
	ahead := *s
	data, err := ahead.take((s.bit + n + 7) / 8)
	if err != nil {
		return "", err
	}
	var value uint64
	for at := s.bit; at < s.bit+n; at++ {
		value = value<<1 | uint64(data[at/8]>>(7-at%8)&1)
	}
	s.data, s.bit = s.data[(s.bit+n)/8:], (s.bit+n)%8
	return string(appendNumber(nil, value, (n+7)/8, false)), nil
}

// parser reads the fields of one record. Its methods return the faults after which no
// further field can be found, and keep the first of the others.
type parser struct {
	*syntax
	values *records.Values

	path  []step
	items int
	fault error
}

// step leads to a field or, if it has no name, to an item.
type step struct {
	name string
	item int
}

func (p *parser) parse(g *group, from *span, row *udr.Record) error {
	p.path = p.path[:0]
	p.items = 0
	p.fault = nil
	if err := p.group(g, from, row); err != nil {
		return p.locate(err)
	}
	return nil
}

// locate puts the present path before err. A method that fails leaves its path in place.
func (p *parser) locate(err error) error {
	names := make([]string, len(p.path))
	for i, step := range p.path {
		names[i] = step.name
		if step.name == "" {
			names[i] = strconv.Itoa(step.item)
		}
	}
	if len(names) == 0 {
		return err
	}
	return fmt.Errorf("%s: %w", strings.Join(names, "."), err)
}

func (p *parser) enter(s step) { p.path = append(p.path, s) }
func (p *parser) leave()       { p.path = p.path[:len(p.path)-1] }

func (p *parser) group(g *group, from *span, row *udr.Record) error {
	if g.tlv != nil {
		return p.tagged(g, from, row)
	}
	for _, f := range g.fields {
		if !f.when.Holds(row) {
			continue
		}
		p.enter(step{name: f.Name})
		read := p.item
		if f.IsList() {
			read = p.list
		}
		value, err := read(f, from, row)
		if err != nil {
			return err
		}
		p.leave()
		if !f.IsPadding() {
			row.Put(f.Index, value)
		}
	}
	return nil
}

// measure returns a number of bytes or of items, for an extent that is not the rest.
func (p *parser) measure(e extent, from *span, row *udr.Record) (int, error) {
	switch {
	case e.size != nil:
		return e.size.Of(row)
	case e.prefix > 0:
		return p.prefix(from, e.prefix)
	}
	return e.constant, nil
}

func (p *parser) prefix(from *span, width int) (int, error) {
	data, err := from.take(width)
	return int(number(data, p.little)), err
}

func (p *parser) list(f *field, from *span, row *udr.Record) (udr.Value, error) {
	count, err := p.measure(f.count, from, row)
	var items []udr.Value // grown by what is there, whatever count claims
	for err == nil && (len(items) < count || f.count.rest && from.data != "") {
		items, err = p.appendItem(items, f, from, row)
	}
	return udr.ListValue(items), err
}

func (p *parser) appendItem(items []udr.Value, f *field, from *span, row *udr.Record) ([]udr.Value, error) {
	p.items++
	if p.items > maxItems {
		return nil, fmt.Errorf("the record's lists hold more than the limit of %d items", maxItems)
	}
	p.enter(step{item: len(items)})
	item, err := p.item(f, from, row)
	if err == nil {
		p.leave()
	}
	return append(items, item), err
}

// item reads one value. row is the record that holds it.
func (p *parser) item(f *field, from *span, row *udr.Record) (udr.Value, error) {
	if f.inner != nil && !f.width.isSet() {
		inner := udr.New(f.Item)
		return udr.RecordValue(inner), p.group(f.inner, from, inner)
	}
	data, err := p.bytes(f, from, row)
	switch {
	case err != nil, f.IsPadding() && !f.IsKey():
		return udr.Value{}, err
	case f.inner != nil:
		inner, part := udr.New(f.Item), span{data: data}
		if err := p.group(f.inner, &part, inner); err != nil {
			return udr.Value{}, err
		}
		return udr.RecordValue(inner), part.checkEnded()
	}
	value, err := p.value(f, data)
	if err != nil {
		err = fmt.Errorf("%w (the bytes are %s)", err, format.QuoteBytes(data))
		if f.Steers {
			return value, err
		} else if p.fault == nil {
			p.fault = p.locate(err)
		}
	}
	return value, nil
}

func (s *span) checkEnded() error {
	if s.data != "" {
		return fmt.Errorf("no field takes the last %d bytes, %s; if they mean nothing, add padding with width: rest", len(s.data), format.QuoteBytes(s.data))
	}
	return nil
}

func (p *parser) bytes(f *field, from *span, row *udr.Record) (string, error) {
	switch {
	case f.bits > 0:
		return from.takeBits(f.bits)
	case f.width.rest:
		return from.take(len(from.data))
	}
	width, err := p.measure(f.width, from, row)
	if err != nil {
		return "", err
	}
	return from.take(width)
}

func (p *parser) value(f *field, data string) (udr.Value, error) {
	text, err := f.toText(data, p.charset)
	if err != nil {
		return udr.Value{}, err
	}
	return p.values.Parse(f.Field, text)
}

// tagged reads the fields of a tlv. As with a column or a key, a tag that no field has is left out.
func (p *parser) tagged(g *group, from *span, row *udr.Record) error {
	given := make([]bool, len(g.fields))
	for from.data != "" {
		tag, part, err := p.nextTagged(g.tlv, from)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(g.fields, func(f *field) bool { return f.tag == tag }); i >= 0 {
			p.enter(step{name: g.fields[i].Name})
			if err := p.putTagged(g.fields[i], part, row, given[i]); err != nil {
				return err
			}
			p.leave()
			given[i] = true
		}
	}
	for i, f := range g.fields {
		if !given[i] && !f.Optional && !f.IsList() && !f.IsPadding() {
			return fmt.Errorf("the tag %d is missing; if it may be, declare %s as optional", f.tag, f.Name)
		}
	}
	return nil
}

func (p *parser) nextTagged(tlv *TLVSettings, from *span) (tag int, part *span, err error) {
	if tag, err = p.prefix(from, tlv.TagWidth); err != nil {
		return 0, nil, err
	}
	length, err := p.prefix(from, tlv.LengthWidth)
	if err == nil && length < tlv.countedHead() {
		err = fmt.Errorf("the length %d is less than that of the tag and itself", length)
	}
	part = new(span)
	if err == nil {
		part.data, err = from.take(length - tlv.countedHead())
	}
	if err != nil {
		return 0, nil, fmt.Errorf("at the tag %d: %w", tag, err)
	}
	return tag, part, nil
}

// countedHead is how much more than its value a length counts.
func (t *TLVSettings) countedHead() int {
	if t.Counts == "all" {
		return t.TagWidth + t.LengthWidth
	}
	return 0
}

func (p *parser) putTagged(f *field, part *span, row *udr.Record, repeated bool) (err error) {
	var value udr.Value
	switch {
	case f.IsPadding():
		return nil
	case f.IsList():
		var items []udr.Value
		items, err = p.appendItem(f.Of(row).List(), f, part, row)
		value = udr.ListValue(items)
	case repeated:
		err = fmt.Errorf("the tag %d appears twice; if it may, declare a list", f.tag)
	default:
		value, err = p.item(f, part, row)
	}
	if err != nil {
		return err
	}
	row.Put(f.Index, value)
	return part.checkEnded()
}
